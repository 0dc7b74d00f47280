berm_module(policy_image deps::yaml)
