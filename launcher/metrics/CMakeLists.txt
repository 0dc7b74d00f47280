berm_library(deps::event_core event_core)
berm_library(deps::event_extra event_extra deps::event_core)
berm_module(launcher_audit launcher_state deps::event_extra)
