# These tests start the real rung program, which loads the plug-ins.

add_library(guess_plugin MODULE guess_plugin.cpp)
set_target_properties(guess_plugin PROPERTIES
  PREFIX "" LIBRARY_OUTPUT_DIRECTORY $<TARGET_FILE_DIR:api_tests>)
target_link_libraries(guess_plugin PRIVATE rung::rl)
target_compile_options(guess_plugin PRIVATE -O0)
rung_set_warnings(guess_plugin)
add_dependencies(rl_cli_tests guess_plugin rung_rl_plugin working_plugin)
if(rung_torch_version)
  target_compile_definitions(rl_cli_tests PRIVATE RUNG_HAS_TORCH)
endif()
