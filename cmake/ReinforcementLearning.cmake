# The library rung::rl, and the plug-in that gives it to the rung program.

if(NOT TARGET Eigen3::Eigen)
  find_package(Eigen3 3.4 REQUIRED CONFIG)
endif()

# rung_rl_objects(TARGET SOURCE...): a part of rung::rl.
function(rung_rl_objects target)
  add_library(${target} OBJECT ${ARGN})
  rung_set_up_library(${target})
  target_link_libraries(${target} PRIVATE rung)
endfunction()

file(GLOB_RECURSE rung_rl_sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} src/rl/*.cpp)
list(FILTER rung_rl_sources EXCLUDE REGEX "^src/rl/(plugin|torch|no_torch)/|/kernels\\.cpp$")
rung_rl_objects(rung_rl_core ${rung_rl_sources})
set(rung_rl_objects $<TARGET_OBJECTS:rung_rl_core>)

# Eigen built for two instruction sets in one program crashes, because the linker mixes the copies.
# So each level gets a namespace of its own, and is always optimised, which leaves no copy of a
# standard function behind.
function(rung_rl_kernels level)
  rung_rl_objects(rung_rl_${level} src/rl/eigen/kernels.cpp)
  set_target_properties(rung_rl_${level} PROPERTIES UNITY_BUILD OFF)
  target_link_libraries(rung_rl_${level} PRIVATE Eigen3::Eigen)
  target_compile_definitions(rung_rl_${level} PRIVATE
    Eigen=RungEigen_${level} RUNG_KERNELS=${level}_kernels)
  target_compile_options(rung_rl_${level} PRIVATE -O3 ${ARGN})
  set(rung_rl_objects ${rung_rl_objects} $<TARGET_OBJECTS:rung_rl_${level}> PARENT_SCOPE)
endfunction()
rung_rl_kernels(baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  rung_rl_kernels(avx2 -mavx2 -mfma)
  rung_rl_kernels(avx512 -mavx512f -mavx512dq -mavx512vl -mfma)
endif()

add_library(rung_rl ${rung_rl_objects} src/rl/no_torch/backend.cpp)
add_library(rung::rl ALIAS rung_rl)
rung_set_up_library(rung_rl)
set_target_properties(rung_rl PROPERTIES EXPORT_NAME rl)
target_link_libraries(rung_rl PUBLIC rung)
