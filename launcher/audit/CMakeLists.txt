berm_module(policy_model launcher_event launcher_state launcher_control launcher_command_line launcher_tracker
            deps::sqlite deps::sodium deps::spdlog)
