berm_module(launcher_event policy_compile)
find_path(BERM_HEADER_toml toml++/toml.h REQUIRED)
