berm_module(policy_image launcher_process deps::seccomp)

# libseccomp takes over a millisecond to compile a filter, so every variant is compiled when berm is built.
add_executable(embed_filters embed/main.cc compile_filter.cc syscall_table.cc)
berm_expose_headers(embed_filters PRIVATE)
target_link_libraries(embed_filters PRIVATE policy_engine policy_support deps::seccomp)
set_target_properties(embed_filters PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_custom_command(OUTPUT prebuilt.cc COMMAND embed_filters prebuilt.cc DEPENDS embed_filters VERBATIM)
target_sources(launcher_confine PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/prebuilt.cc)
