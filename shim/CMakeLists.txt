file(GLOB sources CONFIGURE_DEPENDS *.cc hooks/*.cc)
add_library(berm_shim SHARED ${sources})
# Linked by the C driver, so that a stray use of libstdc++ fails to link.
set_target_properties(berm_shim PROPERTIES OUTPUT_NAME berm LINKER_LANGUAGE C)
set(CMAKE_CXX_IMPLICIT_LINK_LIBRARIES "")
target_link_libraries(berm_shim PRIVATE policy_engine)
target_compile_options(berm_shim PRIVATE
  -fno-exceptions -fno-rtti -fno-threadsafe-statics -U_FORTIFY_SOURCE
  -fasynchronous-unwind-tables # thread cancellation unwinds through open and connect
  -ftls-model=initial-exec -Wframe-larger-than=1536)
target_link_options(berm_shim PRIVATE
  -Wl,-z,defs -Wl,--exclude-libs,ALL -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/versions.map
  -Wl,-Bsymbolic-functions
  -nostartfiles # they would look up four symbols in every process, for destructors that it does not have
  -Wl,-z,now # lazy binding needs more stack than some callers have
  -Wl,-z,noseparate-code -Wl,--hash-style=gnu -Wl,-O1 # fewer mappings to make in every process
)
if(BERM_SANITIZE)
  berm_sanitize_shim(berm_shim)
endif()
install(TARGETS berm_shim LIBRARY DESTINATION lib)
