find_path(BERM_HEADER_dtl dtl/dtl.hpp REQUIRED)
berm_module(launcher_gate deps::sqlite deps::sodium)
set_source_files_properties(journal/remake.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON) # it repeats a name
