# The library rung::rl, and the plug-in that gives it to the rung program. Without RUNG_BUILD_RL, a
# host project still gets both, but compiles them only if it uses them.

rung_import_library(lz4 lz4frame.h lz4)
if(NOT TARGET rung::lz4)
  if(RUNG_BUILD_RL)
    message(FATAL_ERROR "rung::rl needs liblz4 (liblz4-dev). Install it, or set RUNG_BUILD_RL to OFF.")
  endif()
  message(STATUS "rung::rl is left out: it needs liblz4 (liblz4-dev)")
  return()
endif()

set(rung_rl_libraries rung::lz4 fmt::fmt TBB::tbb)

set(RUNG_WITH_TORCH AUTO CACHE STRING "Give rung::rl LibTorch: ON, OFF, or AUTO if it is found")
set(RUNG_TORCH_ROOT "" CACHE PATH "The directory with LibTorch's include/ and lib/")
if(RUNG_WITH_TORCH)
  include(cmake/LibTorch.cmake)
  if(PROJECT_IS_TOP_LEVEL)
    # Where scripts/setup puts PyTorch's wheel.
    set(rung_cache "$ENV{XDG_CACHE_HOME}")
    if(NOT rung_cache)
      set(rung_cache "$ENV{HOME}/.cache")
    endif()
    file(GLOB rung_wheels ${rung_cache}/rung/cuda/lib/python*/site-packages/torch)
  endif()
  rung_find_libtorch(${rung_wheels})
  if(rung_torch_version AND rung_torch_version VERSION_LESS 2 AND CMAKE_CXX_COMPILER_ID MATCHES Clang)
    message(STATUS "Clang cannot compile LibTorch ${rung_torch_version}'s headers as C++20")
    unset(rung_torch_version)
  endif()
  if(rung_torch_version)
    message(STATUS "rung::rl uses LibTorch ${rung_torch_version} in ${rung_torch_root}")
  elseif(RUNG_WITH_TORCH STREQUAL AUTO AND NOT RUNG_TORCH_ROOT)
    message(STATUS "rung::rl has no GPUs, fusing, convolutions, LSTMs, custom models or TorchScript: they need LibTorch")
  else()
    message(FATAL_ERROR "LibTorch 1.13 or later was not found. Set RUNG_TORCH_ROOT to the "
      "directory with its include/ and lib/, or RUNG_WITH_TORCH to OFF.")
  endif()
endif()

# rung_rl_objects(TARGET SOURCE...): a part of rung::rl.
function(rung_rl_objects target)
  add_library(${target} OBJECT EXCLUDE_FROM_ALL ${ARGN})
  rung_set_up_library(${target})
  target_link_libraries(${target} PRIVATE rung)
endfunction()

file(GLOB_RECURSE rung_rl_sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} src/rl/*.cpp)
list(FILTER rung_rl_sources EXCLUDE REGEX "^src/rl/(fused|mpi|plugin|torch)/|/(kernels|no_torch)\\.cpp$")
rung_rl_objects(rung_rl_core ${rung_rl_sources})
target_link_libraries(rung_rl_core PRIVATE ${rung_rl_libraries})

# The Python worker is compiled in, so that it is there wherever the library is linked or moved.
set(rung_python_modules "")
foreach(module IN ITEMS rung_spaces rung_adapter rung_atari rung_procgen rung_lookup rung_worker)
  set(file ${PROJECT_SOURCE_DIR}/src/rl/simulators/python/${module}.py)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(READ ${file} text)
  string(APPEND rung_python_modules "{\"${module}\", R\"python(${text})python\"},\n")
endforeach()
file(CONFIGURE OUTPUT generated/python_modules.inc CONTENT "@rung_python_modules@" @ONLY)
target_include_directories(rung_rl_core PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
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

if(rung_torch_version)
  file(GLOB rung_rl_backend CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
    src/rl/torch/*.cpp src/rl/fused/*.cpp)
  set(rung_rl_plugin_backend src/rl/plugin/torch_loader.cpp)
else()
  set(rung_rl_backend src/rl/networks/no_torch.cpp)
  set(rung_rl_plugin_backend ${rung_rl_backend})
endif()

add_library(rung_rl ${rung_rl_objects} ${rung_rl_backend})
add_library(rung::rl ALIAS rung_rl)
rung_set_up_library(rung_rl)
set_target_properties(rung_rl PROPERTIES EXPORT_NAME rl)
target_link_libraries(rung_rl PUBLIC rung PRIVATE ${rung_rl_libraries})

# For tests. Each is a process, and loading LibTorch takes a second.
add_library(rung_rl_without_torch STATIC EXCLUDE_FROM_ALL
  ${rung_rl_objects} src/rl/networks/no_torch.cpp)
rung_set_up_library(rung_rl_without_torch)
target_link_libraries(rung_rl_without_torch PUBLIC rung PRIVATE ${rung_rl_libraries})

# rung_rl_module(TARGET NAME SOURCE...): lib/rung/NAME.so, where the rung program looks.
function(rung_rl_module target name)
  add_library(${target} MODULE ${ARGN})
  rung_set_up_library(${target})
  set_target_properties(${target} PROPERTIES
    PREFIX "" OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/rung)
  set_property(TARGET ${target} PROPERTY VERSION)
  set_property(TARGET ${target} PROPERTY SOVERSION)
  set(rung_rl_modules ${rung_rl_modules} ${target} PARENT_SCOPE)
endfunction()

rung_rl_module(rung_rl_plugin rl
  ${rung_rl_objects} src/rl/plugin/plugin.cpp ${rung_rl_plugin_backend})
target_link_libraries(rung_rl_plugin PRIVATE rung ${rung_rl_libraries} ${CMAKE_DL_LIBS})

if(rung_torch_version)
  target_link_libraries(rung_rl PUBLIC rung::libtorch)
  if(rung_torch_cuda_headers)
    target_compile_definitions(rung_rl PRIVATE RUNG_HAS_CUDA_GRAPHS)
    target_include_directories(rung_rl SYSTEM PRIVATE ${rung_torch_cuda_headers})
  endif()
  rung_rl_module(rung_rl_torch_plugin rl_torch src/rl/plugin/torch_entry.cpp)
  target_link_libraries(rung_rl_torch_plugin PRIVATE rung_rl)
  add_dependencies(rung_rl_plugin rung_rl_torch_plugin)
endif()

if(NOT RUNG_BUILD_RL)
  set_target_properties(rung_rl ${rung_rl_modules} PROPERTIES EXCLUDE_FROM_ALL ON)
endif()

include(cmake/Mpi.cmake)
