# berm starts before every agent, and each shared library costs start-up time, so the launcher
# takes the static archive of a library where the distribution has one.
function(berm_library target name)
  find_library(BERM_LIB_${name} NAMES lib${name}.a ${name} REQUIRED)
  add_library(${target} INTERFACE IMPORTED GLOBAL)
  target_link_libraries(${target} INTERFACE ${BERM_LIB_${name}} ${ARGN})
endfunction()

berm_library(deps::yaml yaml-cpp)
berm_library(deps::seccomp seccomp)
berm_library(deps::sqlite sqlite3 m)
berm_library(deps::sodium sodium)
berm_library(deps::utf8proc utf8proc)

# spdlog, fmt, CLI11 and nlohmann-json are used as headers only.
foreach(header spdlog/spdlog.h CLI/CLI.hpp nlohmann/json.hpp)
  string(MAKE_C_IDENTIFIER ${header} name)
  find_path(BERM_HEADER_${name} ${header} REQUIRED)
endforeach()
add_library(deps::spdlog INTERFACE IMPORTED GLOBAL)
target_compile_definitions(deps::spdlog INTERFACE SPDLOG_FMT_EXTERNAL FMT_HEADER_ONLY)
