berm_module(launcher_gate)
