berm_add_folders(.)

# cli/ has a file for each subcommand, and features/ a file for each thing that takes part in a run.
# Each registers itself, so they are linked whole. They alone may use every module.
file(GLOB parts CONFIGURE_DEPENDS cli/*.cc features/*.cc)
get_property(modules GLOBAL PROPERTY BERM_MODULES)
add_executable(berm main.cc ${parts})
target_link_libraries(berm PRIVATE ${modules})
target_link_options(berm PRIVATE -static-libstdc++ -static-libgcc)
set_source_files_properties(main.cc PROPERTIES COMPILE_DEFINITIONS BERM_VERSION="${PROJECT_VERSION}")
if(BERM_SANITIZE)
  berm_sanitize_launcher(berm)
endif()
install(TARGETS berm RUNTIME DESTINATION bin)
