berm_library(deps::event event_core)
berm_library(deps::http_parser http_parser)
berm_module(launcher_network deps::event deps::http_parser deps::sodium)
