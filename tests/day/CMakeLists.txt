add_test(NAME day.quick COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run.py --quick --build ${PROJECT_BINARY_DIR})
# One case at a time, since ctest runs other tests beside it.
set_tests_properties(day.quick PROPERTIES ENVIRONMENT BERM_JOBS=1 SKIP_RETURN_CODE 77 TIMEOUT 600)
