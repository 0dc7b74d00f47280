berm_module(policy_support)
