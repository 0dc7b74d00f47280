berm_module(policy_engine)
