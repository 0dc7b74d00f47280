berm_module(policy_yaml)

# Parsing YAML would be most of berm's start-up, so the presets are parsed when berm is built.
add_executable(embed_presets embed/main.cc)
target_link_libraries(embed_presets PRIVATE policy_yaml)
set_target_properties(embed_presets PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

file(GLOB presets CONFIGURE_DEPENDS *.yaml)
add_custom_command(OUTPUT embedded.cc COMMAND embed_presets embedded.cc ${presets}
                   DEPENDS embed_presets ${presets} VERBATIM)
target_sources(policy_presets PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded.cc)
