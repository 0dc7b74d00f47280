berm_module()
target_compile_definitions(tests_source_tree PRIVATE BERM_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
