find_path(BERM_HEADER_toml toml++/toml.h REQUIRED)
berm_module(launcher_records policy_compile deps::sodium)
