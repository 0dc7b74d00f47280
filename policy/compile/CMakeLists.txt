berm_module(policy_commands policy_git policy_image policy_network policy_presets deps::sodium)
