find_program(BERM_GO go)
if(BERM_GO)
  set(program ${PROJECT_BINARY_DIR}/tests/programs/bin/go_fetch)
  add_custom_command(
    OUTPUT ${program}
    COMMAND ${CMAKE_COMMAND} -E env CGO_ENABLED=0 GOCACHE=${CMAKE_CURRENT_BINARY_DIR}/cache
            GOPATH=${CMAKE_CURRENT_BINARY_DIR}/path ${BERM_GO} build -o ${program} main.go
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    DEPENDS main.go)
  add_custom_target(go_fetch ALL DEPENDS ${program})
endif()
