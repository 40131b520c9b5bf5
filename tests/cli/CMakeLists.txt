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

# Ray is too large for scripts/test to install, so its test is left out of discovery and added here.
set(RUNG_TEST_RAY_PYTHON "" CACHE FILEPATH "A Python with Ray Tune, for a test in which Ray reads trials")
if(RUNG_TEST_RAY_PYTHON)
  add_test(NAME OtherReaders.Ray COMMAND cli_tests --gtest_filter=OtherReaders.Ray*)
  set_tests_properties(OtherReaders.Ray PROPERTIES
    LABELS cli ENVIRONMENT RUNG_TEST_RAY_PYTHON=${RUNG_TEST_RAY_PYTHON})
endif()
