# Debian's Selenium belongs to the system's Python.
add_test(NAME Browser.Report WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  COMMAND ${PROJECT_SOURCE_DIR}/scripts/isolated /usr/bin/python3 -B -m unittest -v report_test)
set_tests_properties(Browser.Report PROPERTIES LABELS browser SKIP_RETURN_CODE 77
  SKIP_REGULAR_EXPRESSION "Ran 0 tests.*OK .skipped"
  ENVIRONMENT "RUNG_TEST_PROGRAM_DIR=$<TARGET_FILE_DIR:rung_program>;PYTHONPATH=../cluster")
