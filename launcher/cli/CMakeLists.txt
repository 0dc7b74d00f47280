berm_library(deps::event_core event_core)
berm_library(deps::event_extra event_extra deps::event_core)
berm_module(launcher_supervisor deps::event_extra)
