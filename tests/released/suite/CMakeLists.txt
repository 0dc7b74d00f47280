# The end-to-end tests of the release that is unpacked in RELEASE, for ./dev test-released. The release's own build would
# compile all of berm for them; this one takes only what they call.
cmake_minimum_required(VERSION 3.22)
project(berm_released LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
add_compile_options(-O0 -w -ffunction-sections)
add_link_options(-Wl,--gc-sections)
include_directories(${RELEASE})
find_package(GTest REQUIRED)
include(GoogleTest)
enable_testing()

function(berm_expose_headers) # here every header is in sight
endfunction()
file(GLOB sources ${RELEASE}/policy/support/*.cc)
add_library(policy_support STATIC ${sources})
add_subdirectory(${RELEASE}/tests/programs tests/programs)
add_subdirectory(${RELEASE}/tests/go_fetch tests/go_fetch)

file(GLOB sources ${RELEASE}/tests/harness/*.cc ${RELEASE}/tests/source_tree/*.cc)
foreach(source launcher/audit/database launcher/control/socket launcher/hook/agents launcher/process/process policy/network/address)
  list(APPEND sources ${RELEASE}/${source}.cc)
endforeach()
add_library(common STATIC ${sources})
target_compile_definitions(common PRIVATE BERM_BUILD_DIR="${PROJECT_BINARY_DIR}" BERM_SOURCE_DIR="${RELEASE}")
target_link_libraries(common PUBLIC policy_support sqlite3 GTest::gmock)

file(GLOB suites RELATIVE ${RELEASE}/tests/e2e ${RELEASE}/tests/e2e/*)
foreach(suite ${suites})
  file(GLOB sources ${RELEASE}/tests/e2e/${suite}/*.cc)
  add_executable(e2e_${suite} ${sources})
  target_link_libraries(e2e_${suite} PRIVATE common GTest::gtest_main)
  if(first)
    target_precompile_headers(e2e_${suite} REUSE_FROM ${first})
  else()
    set(first e2e_${suite})
    target_precompile_headers(${first} PRIVATE ${RELEASE}/tests/harness/end_to_end.h)
  endif()
  gtest_discover_tests(e2e_${suite} TEST_PREFIX e2e_${suite}. DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
                       NO_PRETTY_VALUES PROPERTIES TIMEOUT 300)
endforeach()
