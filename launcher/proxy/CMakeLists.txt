# The system's own libraries, so that its security updates reach them. Only berm-proxy links them.
find_package(OpenSSL 3 REQUIRED)
find_package(ZLIB REQUIRED)
find_path(BERM_HEADER_beast boost/beast/http/basic_parser.hpp REQUIRED)
find_library(BERM_LIB_brotlidec brotlidec REQUIRED)
find_library(BERM_LIB_zstd zstd REQUIRED)
# Debian's shared build of this one has no version in its name.
find_library(BERM_LIB_pg_query libpg_query.a REQUIRED)
berm_module(launcher_base policy_network policy_git OpenSSL::SSL ZLIB::ZLIB ${BERM_LIB_brotlidec} ${BERM_LIB_zstd}
            ${BERM_LIB_pg_query})
# Debian 12's Beast asserts that an empty chunked body never comes in pieces, though it parses one rightly.
target_compile_definitions(launcher_proxy PRIVATE BOOST_DISABLE_ASSERTS)

add_executable(berm_proxy main.cc)
target_link_libraries(berm_proxy PRIVATE launcher_proxy)
berm_self_contained(berm_proxy)
set_target_properties(berm_proxy PROPERTIES OUTPUT_NAME berm-proxy
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
if(BERM_SANITIZE)
  berm_sanitize_launcher(berm_proxy)
endif()
install(TARGETS berm_proxy RUNTIME DESTINATION lib)
