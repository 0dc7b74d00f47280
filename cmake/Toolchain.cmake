# Language level, optimisation, warnings and where the outputs go.
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

# Other compilers take one file at a time, as editors and the fuzzer's build do.
string(COMPARE EQUAL ${CMAKE_CXX_COMPILER_ID} GNU by_gcc)
option(BERM_UNITY "Compile each folder as one file, and the tests with a precompiled header" ${by_gcc})

add_compile_options(
  -Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion -Wformat=2 -Wimplicit-fallthrough -Wodr -Werror
  -Wno-missing-field-initializers # designated initialisers leave fields at their defaults
  -ffunction-sections -fdata-sections -fstack-protector-strong)
# GCC 12 reports overlapping copies inside std::string's operator+ that cannot happen.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)
add_link_options(-Wl,--gc-sections -Wl,--as-needed)
