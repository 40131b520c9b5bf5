# The library rung::cli.

find_package(Boost 1.74 REQUIRED CONFIG COMPONENTS program_options)
find_package(yaml-cpp 0.7 REQUIRED)

file(GLOB rung_cli_sources CONFIGURE_DEPENDS src/cli/*.cpp src/spec/*.cpp)
add_library(rung_cli ${rung_cli_sources})
add_library(rung::cli ALIAS rung_cli)
rung_set_up_library(rung_cli)
set_target_properties(rung_cli PROPERTIES EXPORT_NAME cli)
# yaml-cpp's target got its namespace in 0.8.
target_link_libraries(rung_cli
  PUBLIC rung
  PRIVATE Boost::program_options $<IF:$<TARGET_EXISTS:yaml-cpp::yaml-cpp>,yaml-cpp::yaml-cpp,yaml-cpp>)
