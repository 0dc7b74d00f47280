berm_module(policy_support deps::yaml)
