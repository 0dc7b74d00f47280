find_package(GTest REQUIRED)
include(GoogleTest)

# Tests spend their time in other processes, so optimising them would only slow the build.
add_compile_options(-O0)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/bin)

berm_add_folders(.)

# One precompiled header for all suites. It has to belong to a program, because a library's options would differ.
if(BERM_UNITY)
  file(CONFIGURE OUTPUT empty.cc CONTENT "")
  add_executable(test_headers ${CMAKE_CURRENT_BINARY_DIR}/empty.cc)
  target_link_libraries(test_headers PRIVATE GTest::gmock GTest::gtest_main)
  target_precompile_headers(test_headers PRIVATE <gmock/gmock.h> <nlohmann/json.hpp> <mutex> <random> <thread>)
endif()

# Each folder beneath unit/ and e2e/ is one test program, named like `unit_engine`.
get_property(modules GLOBAL PROPERTY BERM_MODULES)
file(GLOB suites CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} unit/* e2e/*)
foreach(suite ${suites})
  string(REPLACE "/" "_" target ${suite})
  file(GLOB sources CONFIGURE_DEPENDS ${suite}/*.cc)
  if(NOT sources)
    continue()
  endif()
  add_executable(${target} ${sources})
  target_link_libraries(${target} PRIVATE ${modules} GTest::gmock GTest::gtest_main)
  berm_unite(${target} ${sources})
  if(BERM_UNITY)
    target_precompile_headers(${target} REUSE_FROM test_headers)
  endif()
  # ./dev test-sanitized brings the programs from the ordinary build.
  if(suite MATCHES "^e2e/|^unit/supervisor" AND NOT BERM_SANITIZE)
    add_dependencies(${target} berm berm_shim test_programs)
  endif()
  gtest_discover_tests(${target} TEST_PREFIX ${target}. DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
                       NO_PRETTY_VALUES PROPERTIES TIMEOUT 300)
endforeach()
