# Adds every folder beneath `parent` that has a CMakeLists.txt.
function(berm_add_folders parent)
  file(GLOB lists CONFIGURE_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/${parent}/*/CMakeLists.txt)
  foreach(list ${lists})
    get_filename_component(folder ${list} DIRECTORY)
    add_subdirectory(${folder})
  endforeach()
endfunction()

# Compiles the sources of each folder as one file, where BERM_UNITY asks for it. Most of a small file's time goes on the
# standard library's and the JSON library's templates, which are then read and instantiated once for the folder.
function(berm_unite target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${BERM_UNITY} UNITY_BUILD_MODE GROUP)
  foreach(source ${ARGN})
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

# berm_module([library...]): the current folder as a library named after it, so that policy/engine
# is `policy_engine`. It holds every source beneath the folder but the entry points of programs.
function(berm_module)
  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
  string(REPLACE "/" "_" target ${folder})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
  list(FILTER sources EXCLUDE REGEX "/(main|entry)\\.cc$")
  if(sources)
    add_library(${target} STATIC ${sources})
    berm_unite(${target} ${sources})
    if(BERM_SANITIZE AND folder MATCHES "^launcher/")
      target_precompile_headers(${target} REUSE_FROM sanitized_headers)
    endif()
    set(scope PUBLIC)
  else()
    add_library(${target} INTERFACE)
    set(scope INTERFACE)
  endif()
  target_link_libraries(${target} ${scope} ${ARGN})
  set_property(GLOBAL APPEND PROPERTY BERM_MODULES ${target})
endfunction()

# For a program that is installed: it then needs no libstdc++, and no glibc newer than 2.34.
function(berm_self_contained target)
  target_sources(${target} PRIVATE ${PROJECT_SOURCE_DIR}/cmake/older_glibc.c)
  target_link_options(${target} PRIVATE -static-libstdc++ -static-libgcc
                      LINKER:--wrap=_dl_find_object,--wrap=arc4random,--wrap=arc4random_buf)
endfunction()
