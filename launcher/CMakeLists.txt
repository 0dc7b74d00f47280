# From the bottom up. Each uses only those before it, which cmake/check_layers.sh holds it to.
foreach(layer base proxy gate records modes guards supervisor cli)
  add_subdirectory(${layer})
endforeach()

add_executable(berm cli/main.cc)
target_link_libraries(berm PRIVATE launcher_cli)
add_dependencies(berm berm_proxy)
berm_self_contained(berm)
target_compile_definitions(berm PRIVATE BERM_VERSION="${PROJECT_VERSION}")
if(BERM_SANITIZE)
  berm_sanitize_launcher(berm)
endif()
install(TARGETS berm RUNTIME DESTINATION bin)
