berm_module(policy_support)
set_source_files_properties(tool_output.cc PROPERTIES COMPILE_DEFINITIONS BERM_TOOL_OUTPUT="${CMAKE_CURRENT_SOURCE_DIR}")
