# What is installed beside berm and its library, and the packages that CPack makes of it all.

set(berm_doc share/doc/berm)
install(DIRECTORY docs DESTINATION ${berm_doc} USE_SOURCE_PERMISSIONS)
install(DIRECTORY policy/presets DESTINATION ${berm_doc}/policy FILES_MATCHING PATTERN *.yaml PATTERN embed EXCLUDE)
install(FILES README.md DESTINATION ${berm_doc} OPTIONAL)
install(FILES LICENSE DESTINATION ${berm_doc} RENAME copyright)

# The libraries are linked into berm, so their notices travel with it.
file(GLOB lists cmake/packages/build*.txt)
foreach(list ${lists})
  file(STRINGS ${list} packages REGEX "^[^ #]+-dev$")
  foreach(package ${packages} libfmt-dev)
    get_filename_component(notice /usr/share/doc/${package}/copyright REALPATH)
    install(FILES ${notice} DESTINATION ${berm_doc}/licenses RENAME ${package} OPTIONAL)
  endforeach()
endforeach()

install(FILES launcher/cli/reference/bash.sh DESTINATION share/bash-completion/completions RENAME berm)
# The prefix can still change at install time, and Debian's zsh has a name of its own for this beneath /usr.
install(CODE "set(berm_zsh_script \"${PROJECT_SOURCE_DIR}/launcher/cli/reference/zsh.zsh\")")
install(CODE [[
  set(functions site-functions)
  if(CMAKE_INSTALL_PREFIX STREQUAL "/usr" AND EXISTS /etc/debian_version)
    set(functions vendor-completions)
  endif()
  file(INSTALL "${berm_zsh_script}" DESTINATION "${CMAKE_INSTALL_PREFIX}/share/zsh/${functions}" RENAME _berm)
]])

# berm prints its own man page. That happens at install time, so that building `berm` alone is enough.
if(NOT CMAKE_CROSSCOMPILING)
  install(CODE [[
    set(page "${CMAKE_INSTALL_PREFIX}/share/man/man1/berm.1")
    message(STATUS "Installing: $ENV{DESTDIR}${page}")
    file(MAKE_DIRECTORY "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/share/man/man1")
    execute_process(COMMAND "$<TARGET_FILE:berm>" manual OUTPUT_FILE "$ENV{DESTDIR}${page}" COMMAND_ERROR_IS_FATAL ANY)
    file(CHMOD "$ENV{DESTDIR}${page}" PERMISSIONS OWNER_READ OWNER_WRITE GROUP_READ WORLD_READ)
    list(APPEND CMAKE_INSTALL_MANIFEST_FILES "${page}")
  ]])
endif()

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_PACKAGE_FILE_NAME berm-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The berm project")
set(CPACK_PACKAGE_DESCRIPTION "berm runs a program, such as a coding agent, under a policy that limits
the files it may change and the commands and hosts it may use, and keeps
what is needed to undo its changes.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION utils)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "git, bash-completion")
set(CPACK_DEBIAN_COMPRESSION_TYPE xz)
set(CPACK_VERBATIM_VARIABLES ON)
include(CPack)
