# The library rung::cli, and the rung program.

find_package(Boost 1.74 REQUIRED CONFIG COMPONENTS program_options)
find_package(yaml-cpp 0.7 REQUIRED)

file(GLOB rung_cli_sources CONFIGURE_DEPENDS src/cli/*.cpp src/spec/*.cpp)
list(REMOVE_ITEM rung_cli_sources ${PROJECT_SOURCE_DIR}/src/cli/main.cpp)
add_library(rung_cli ${rung_cli_sources})
add_library(rung::cli ALIAS rung_cli)
rung_set_up_library(rung_cli)
set_target_properties(rung_cli PROPERTIES EXPORT_NAME cli)
# yaml-cpp's target got its namespace in 0.8.
target_link_libraries(rung_cli
  PUBLIC rung
  PRIVATE Boost::program_options $<IF:$<TARGET_EXISTS:yaml-cpp::yaml-cpp>,yaml-cpp::yaml-cpp,yaml-cpp>)

add_executable(rung_program src/cli/main.cpp)
set_target_properties(rung_program PROPERTIES OUTPUT_NAME rung)
target_link_libraries(rung_program PRIVATE rung_cli)
rung_set_warnings(rung_program)
