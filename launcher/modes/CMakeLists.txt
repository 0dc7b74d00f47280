berm_module(launcher_gate deps::seccomp)

# libseccomp takes over a millisecond to compile a filter, so every variant is compiled when berm is built.
add_executable(embed_filters confine/embed/main.cc confine/compile_filter.cc confine/syscall_table.cc)
target_link_libraries(embed_filters PRIVATE policy_engine policy_support deps::seccomp)
set_target_properties(embed_filters PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_custom_command(OUTPUT prebuilt.cc COMMAND embed_filters prebuilt.cc DEPENDS embed_filters VERBATIM)
target_sources(launcher_modes PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/prebuilt.cc)
