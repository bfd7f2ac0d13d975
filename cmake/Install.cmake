# The package for find_package(halocline), and its archive.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(package_folder "${CMAKE_INSTALL_DATADIR}/cmake/halocline")
install(DIRECTORY "${PROJECT_SOURCE_DIR}/include/halocline" TYPE INCLUDE COMPONENT library)
install(TARGETS halocline EXPORT halocline-targets INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(EXPORT halocline-targets NAMESPACE halocline:: DESTINATION "${package_folder}" COMPONENT library)
configure_package_config_file("${CMAKE_CURRENT_LIST_DIR}/halocline-config.cmake.in" halocline-config.cmake
                              INSTALL_DESTINATION "${package_folder}" PATH_VARS CMAKE_INSTALL_INCLUDEDIR
                              NO_SET_AND_CHECK_MACRO NO_CHECK_REQUIRED_COMPONENTS_MACRO)
write_basic_package_version_file(halocline-config-version.cmake COMPATIBILITY SameMajorVersion ARCH_INDEPENDENT)
install(FILES "${PROJECT_BINARY_DIR}/halocline-config.cmake" "${PROJECT_BINARY_DIR}/halocline-config-version.cmake"
              "${CMAKE_CURRENT_LIST_DIR}/Dependencies.cmake"
        DESTINATION "${package_folder}" COMPONENT library)
install(FILES "${PROJECT_SOURCE_DIR}/LICENSE" TYPE DOC COMPONENT library)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_PACKAGE_FILE_NAME "halocline-${PROJECT_VERSION}")
  set(CPACK_RESOURCE_FILE_LICENSE "${PROJECT_SOURCE_DIR}/LICENSE")
  set(CPACK_SOURCE_GENERATOR TGZ)
  set(CPACK_SOURCE_IGNORE_FILES "^${PROJECT_SOURCE_DIR}/(\\.[a-z_]+|build[^/]*)/" "/__pycache__/")
  set(CPACK_VERBATIM_VARIABLES ON)
  include(CPack)
endif()
