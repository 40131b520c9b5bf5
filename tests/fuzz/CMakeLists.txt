# Only the fuzz preset links these. Elsewhere the targets give clang-tidy their flags.
foreach(fuzzer IN ITEMS file_fuzzer result_line_fuzzer)
  add_executable(${fuzzer} EXCLUDE_FROM_ALL ${fuzzer}.cpp)
  target_link_libraries(${fuzzer} PRIVATE rung_test_settings rung::cli)
  target_link_options(${fuzzer} PRIVATE -fsanitize=fuzzer)
  rung_set_warnings(${fuzzer})
endforeach()
