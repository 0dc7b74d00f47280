berm_module(policy_support GTest::gmock)
target_compile_definitions(tests_harness PRIVATE BERM_BUILD_DIR="${PROJECT_BINARY_DIR}")
