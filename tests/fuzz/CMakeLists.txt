berm_module(launcher_supervisor launcher_proxy)

# `./dev fuzz` sets BERM_FUZZ. Other builds only compile the entry point, so that it is linted and kept whole.
add_library(fuzzer_entry OBJECT libfuzzer/entry.cc)
target_link_libraries(fuzzer_entry PUBLIC tests_fuzz)
if(BERM_FUZZ)
  target_compile_options(tests_fuzz PRIVATE -O1)
  add_executable(fuzzer $<TARGET_OBJECTS:fuzzer_entry>)
  target_link_libraries(fuzzer PRIVATE tests_fuzz)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()
