berm_module(launcher_guards launcher_modes policy_environment deps::utf8proc)
