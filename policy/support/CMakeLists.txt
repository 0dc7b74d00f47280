berm_module(deps::utf8proc)
