add_library(failing_disk MODULE failing_disk.cpp)
set_target_properties(failing_disk PROPERTIES
  PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
target_compile_features(failing_disk PRIVATE cxx_std_20)
rung_set_warnings(failing_disk)
add_dependencies(faults_tests failing_disk doomed_driver tuning_host)
