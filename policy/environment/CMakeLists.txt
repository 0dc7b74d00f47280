berm_module(policy_model)
