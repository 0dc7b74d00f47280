berm_module(policy_image launcher_process deps::seccomp)
