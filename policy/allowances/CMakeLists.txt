berm_module(policy_git policy_image deps::sodium)
