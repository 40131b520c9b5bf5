find_package(benchmark 1.7 REQUIRED CONFIG)

add_executable(rung_bench beside_optuna.cpp beside_ray.cpp harness.cpp scaling.cpp)
target_link_libraries(rung_bench PRIVATE rung::rung benchmark::benchmark)
set_target_properties(rung_bench PROPERTIES UNITY_BUILD OFF)
rung_set_warnings(rung_bench)
set_source_files_properties(harness.cpp PROPERTIES
  COMPILE_DEFINITIONS "RUNG_BENCH_COMPILER=\"${CMAKE_CXX_COMPILER}\"")
