berm_module(policy_model launcher_event launcher_state launcher_control launcher_command_line deps::sqlite deps::sodium
            deps::spdlog)
