berm_module()
