berm_module(policy_commands policy_engine deps::spdlog)
