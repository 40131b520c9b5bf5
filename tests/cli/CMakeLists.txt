# What the tests of the command line start and load.

add_executable(tuning_host tuning_host.cpp)
target_link_libraries(tuning_host PRIVATE rung::cli)
rung_set_up_test_target(tuning_host)
add_dependencies(cli_tests tuning_host)

foreach(plugin IN ITEMS outdated unrelated working)
  add_library(${plugin}_plugin MODULE plugins/${plugin}.cpp)
  set_target_properties(${plugin}_plugin PROPERTIES
    PREFIX "" LIBRARY_OUTPUT_DIRECTORY $<TARGET_FILE_DIR:api_tests>)
  target_link_libraries(${plugin}_plugin PRIVATE rung::rung)
  target_compile_options(${plugin}_plugin PRIVATE -O0)
  rung_set_warnings(${plugin}_plugin)
  add_dependencies(cli_tests ${plugin}_plugin)
endforeach()
