include(GNUInstallDirs)

# Lets a shared TARGET export only its own interface.
function(halocline_limit_exports target)
  set(map "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/c/exports.map")
  target_link_options(${target} PRIVATE "LINKER:--version-script=${map}")
  set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS "${map}")
endfunction()

# Installs the shared TARGET as the component LANGUAGE of the package, with the pkg-config file NAME.pc.
function(halocline_install_binding target language name)
  set_target_properties(${target} PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
                        INSTALL_RPATH "$ORIGIN" LIBRARY_OUTPUT_DIRECTORY "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
  if(NOT HALOCLINE_INSTALL)
    return()
  endif()
  install(TARGETS ${target} EXPORT ${target} COMPONENT bindings)
  install(EXPORT ${target} NAMESPACE halocline:: FILE halocline-${language}.cmake
          DESTINATION "${CMAKE_INSTALL_DATADIR}/cmake/halocline" COMPONENT bindings)
  file(RELATIVE_PATH to_libraries "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" "${CMAKE_INSTALL_FULL_LIBDIR}")
  file(RELATIVE_PATH to_headers "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
  configure_file(${name}.pc.in ${name}.pc @ONLY)
  install(FILES "${CMAKE_CURRENT_BINARY_DIR}/${name}.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig"
          COMPONENT bindings)
endfunction()

add_subdirectory(c)
if("Fortran" IN_LIST halocline_languages)
  add_subdirectory(fortran)
endif()
if("Python" IN_LIST halocline_languages)
  add_subdirectory(python)
endif()
