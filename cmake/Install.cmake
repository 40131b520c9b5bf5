include(CMakePackageConfigHelpers)

set(rung_package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/rung)
get_target_property(rung_library_type rung TYPE)

configure_package_config_file(cmake/rungConfig.cmake.in rungConfig.cmake
  INSTALL_DESTINATION ${rung_package_dir})
write_basic_package_version_file(rungConfigVersion.cmake COMPATIBILITY SameMajorVersion)

install(TARGETS rung EXPORT rungTargets)
install(DIRECTORY include/rung TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
install(EXPORT rungTargets NAMESPACE rung:: DESTINATION ${rung_package_dir})
install(FILES ${PROJECT_BINARY_DIR}/rungConfig.cmake ${PROJECT_BINARY_DIR}/rungConfigVersion.cmake
  DESTINATION ${rung_package_dir})
