find_path(BERM_HEADER_dtl dtl/dtl.hpp REQUIRED)
berm_module(launcher_gate deps::sqlite deps::sodium)
