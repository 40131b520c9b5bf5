# The library rung::cli, and the rung program. Without RUNG_BUILD_CLI, a host project still gets
# both if it has what they need, but compiles them only if it uses them.

if(RUNG_BUILD_CLI)
  set(rung_cli_need REQUIRED)
else()
  set(rung_cli_need QUIET)
endif()
if(NOT TARGET Boost::program_options)
  find_package(Boost 1.74 ${rung_cli_need} CONFIG COMPONENTS program_options)
endif()
if(NOT TARGET yaml-cpp::yaml-cpp AND NOT TARGET yaml-cpp)
  find_package(yaml-cpp 0.7 ${rung_cli_need})
endif()
# yaml-cpp's target got its namespace in 0.8.
set(rung_yaml_target yaml-cpp)
if(TARGET yaml-cpp::yaml-cpp)
  set(rung_yaml_target yaml-cpp::yaml-cpp)
endif()
if(NOT TARGET Boost::program_options OR NOT TARGET ${rung_yaml_target})
  message(STATUS "rung::cli is left out: it needs yaml-cpp and Boost.Program_options")
  return()
endif()

file(GLOB_RECURSE rung_cli_sources CONFIGURE_DEPENDS src/cli/*.cpp)
list(REMOVE_ITEM rung_cli_sources ${PROJECT_SOURCE_DIR}/src/cli/commands/main.cpp)
add_library(rung_cli ${rung_cli_sources})
add_library(rung::cli ALIAS rung_cli)
rung_set_up_library(rung_cli)
set_target_properties(rung_cli PROPERTIES EXPORT_NAME cli)
target_link_libraries(rung_cli PUBLIC rung
  PRIVATE Boost::program_options fmt::fmt ${rung_yaml_target})

# Where the RL plug-in is looked for: from the running program, and then where it was when a user's
# own program was built. Installations can be moved, so rung's own files hold no absolute path.
file(RELATIVE_PATH rung_bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set(rung_lib_dir $<INSTALL_PREFIX>)
cmake_path(APPEND rung_lib_dir ${CMAKE_INSTALL_LIBDIR})
target_compile_definitions(rung_cli
  PRIVATE RUNG_BIN_TO_LIB="${rung_bin_to_lib}"
  INTERFACE $<BUILD_INTERFACE:RUNG_DETAIL_RL_PLUGIN="${PROJECT_BINARY_DIR}/lib/rung/rl.so">
            $<INSTALL_INTERFACE:RUNG_DETAIL_RL_PLUGIN="${rung_lib_dir}/rung/rl.so">)

add_executable(rung_program src/cli/commands/main.cpp)
set_target_properties(rung_program PROPERTIES OUTPUT_NAME rung)
target_link_libraries(rung_program PRIVATE rung_cli)
rung_set_warnings(rung_program)

if(NOT RUNG_BUILD_CLI)
  set_target_properties(rung_cli rung_program PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
