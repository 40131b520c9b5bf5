include(CMakePackageConfigHelpers)

set(rung_package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/rung)
get_target_property(rung_library_type rung TYPE)
file(RELATIVE_PATH rung_bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})

configure_package_config_file(cmake/rungConfig.cmake.in rungConfig.cmake
  INSTALL_DESTINATION ${rung_package_dir})
write_basic_package_version_file(rungConfigVersion.cmake COMPATIBILITY AnyNewerVersion)

install(TARGETS rung EXPORT rungTargets)
install(DIRECTORY include/rung TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
install(EXPORT rungTargets NAMESPACE rung:: DESTINATION ${rung_package_dir})
install(FILES ${PROJECT_BINARY_DIR}/rungConfig.cmake ${PROJECT_BINARY_DIR}/rungConfigVersion.cmake
  DESTINATION ${rung_package_dir})

# A static library leaves its own dependencies for the program to link.
set(rung_pc_privacy "")
set(rung_pc_libraries " -lgif -ldl")
if(rung_library_type STREQUAL SHARED_LIBRARY)
  set(rung_pc_privacy .private)
  set(rung_pc_libraries "\nLibs.private:${rung_pc_libraries}")
endif()
file(RELATIVE_PATH rung_lib_to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/rung.pc.in rung.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/rung.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(RUNG_BUILD_CLI)
  if(rung_library_type STREQUAL SHARED_LIBRARY)
    set_property(TARGET rung_program APPEND PROPERTY INSTALL_RPATH $ORIGIN/${rung_bin_to_lib})
    set_property(TARGET rung_cli APPEND PROPERTY INSTALL_RPATH $ORIGIN)
  endif()
  install(TARGETS rung_program)
  # Apart from the rest, so that only those who use it need its dependencies.
  install(TARGETS rung_cli EXPORT rungCliTargets)
  install(EXPORT rungCliTargets NAMESPACE rung:: DESTINATION ${rung_package_dir})
  install(FILES cmake/completion.bash
    DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME rung)
endif()

if(RUNG_BUILD_RL)
  if(rung_library_type STREQUAL SHARED_LIBRARY)
    set_property(TARGET rung_rl APPEND PROPERTY INSTALL_RPATH $ORIGIN)
    set_property(TARGET ${rung_rl_modules} APPEND PROPERTY INSTALL_RPATH $ORIGIN/..)
  endif()
  # A LibTorch outside the system's places is used where it lies.
  set_target_properties(rung_rl ${rung_rl_modules} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS ${rung_rl_modules} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/rung)
  install(TARGETS rung_rl EXPORT rungRlTargets)
  install(EXPORT rungRlTargets NAMESPACE rung:: DESTINATION ${rung_package_dir})
  install(FILES cmake/LibTorch.cmake DESTINATION ${rung_package_dir})
endif()

if(RUNG_BUILD_RL AND TARGET rung_rl_mpi)
  if(rung_library_type STREQUAL SHARED_LIBRARY)
    set_property(TARGET rung_mpi_program APPEND PROPERTY INSTALL_RPATH $ORIGIN/${rung_bin_to_lib})
    set_property(TARGET rung_rl_mpi APPEND PROPERTY INSTALL_RPATH $ORIGIN)
  endif()
  set_target_properties(rung_mpi_program rung_rl_mpi PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS rung_mpi_program)
  install(TARGETS rung_rl_mpi EXPORT rungMpiTargets)
  install(EXPORT rungMpiTargets NAMESPACE rung:: DESTINATION ${rung_package_dir})
endif()
