find_path(BERM_HEADER_toml toml++/toml.h REQUIRED)
berm_library(deps::event_core event_core)
berm_library(deps::http_parser http_parser)
berm_module(launcher_records policy_compile deps::sodium deps::event_core deps::http_parser)
