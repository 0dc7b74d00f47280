# For ./dev test-sanitized. Only berm, its library and the unit tests can be built this way.
set(BERM_SANITIZE "" CACHE STRING "What to give to -fsanitize=, such as address,undefined")
if(NOT BERM_SANITIZE)
  return()
endif()

# Warnings are the ordinary build's business. Optimising instrumented code takes longer than it saves in the tests.
add_compile_options(-O0 -g1 -w -fsanitize=${BERM_SANITIZE} -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS)
# berm also runs inside a run, where its library is loaded before any shared runtime could be.
add_link_options(-fsanitize=${BERM_SANITIZE} -static-libasan -static-libubsan -static-libtsan)

# For the launcher's layers. The ordinary build does without, so that it notices a missing include.
file(CONFIGURE OUTPUT empty.cc CONTENT "")
add_library(sanitized_headers OBJECT ${PROJECT_BINARY_DIR}/empty.cc)
target_precompile_headers(sanitized_headers PRIVATE <condition_variable> <deque> <nlohmann/json.hpp> <set> <thread>)

# The tests clear the environment, so berm carries the sanitizers' options itself.
function(berm_sanitize_launcher target)
  target_sources(${target} PRIVATE ${PROJECT_SOURCE_DIR}/tests/sanitizer_options.c)
  target_compile_definitions(${target} PRIVATE BERM_REPORTS="${PROJECT_BINARY_DIR}/reports")
endfunction()

# The library is loaded into programs that have no sanitizer's runtime. UBSan needs none if it only traps.
function(berm_sanitize_shim target)
  file(GLOB engine CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/policy/engine/*.cc)
  target_sources(${target} PRIVATE ${engine})
  target_compile_options(${target} PRIVATE -O2 -fno-sanitize=all -fsanitize=undefined -fno-sanitize=vptr
                         -fsanitize-undefined-trap-on-error -U_GLIBCXX_ASSERTIONS)
  target_link_options(${target} PRIVATE -fno-sanitize=all)
endfunction()
