# What `berm bench` and the suite run under each wrapper. It links only libc, so that it starts like any
# small program.
add_executable(berm-workload workload.cc)
berm_self_contained(berm-workload)
set_target_properties(berm-workload PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/berm)
add_dependencies(berm berm-workload)
install(TARGETS berm-workload RUNTIME DESTINATION libexec/berm)

# The rest is for `./dev bench`.
find_package(benchmark QUIET)
if(NOT BERM_TESTS OR NOT benchmark_FOUND)
  return()
endif()
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_executable(berm-workload-static workload.cc)
target_link_options(berm-workload-static PRIVATE -static)

add_executable(berm-decisions decisions.cc)
target_link_libraries(berm-decisions PRIVATE policy_compile benchmark::benchmark)

add_executable(berm-floor floor.cc)
target_link_libraries(berm-floor PRIVATE launcher_modes)
add_library(berm-empty MODULE empty.c)
target_link_options(berm-empty PRIVATE -Wl,-z,noseparate-code)
set_target_properties(berm-empty PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR} PREFIX "")

add_executable(berm-terminal terminal.cc)
target_link_libraries(berm-terminal PRIVATE policy_support)

add_executable(berm-web web.cc)
target_link_libraries(berm-web PRIVATE launcher_proxy)

add_executable(berm-suite suite.cc fixtures.cc overheads.cc limits.cc requests.cc databases.cc work.cc page.cc)
target_link_libraries(berm-suite PRIVATE launcher_cli)
add_dependencies(berm-suite berm berm_shim berm-workload-static berm-decisions berm-floor berm-empty
                 berm-terminal berm-web)
