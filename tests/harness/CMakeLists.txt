berm_module(policy_support GTest::gmock)
set_source_files_properties(sandbox.cc PROPERTIES COMPILE_DEFINITIONS BERM_BUILD_DIR="${PROJECT_BINARY_DIR}")
