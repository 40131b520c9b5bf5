# Each directory's *_test.cpp files make one program, DIRECTORY_tests, whose tests carry the
# directory's name as their label. support/ is linked into all of them, and each file in programs/
# is a program for tests to start.

find_package(GTest 1.12 REQUIRED CONFIG)
include(GoogleTest)

add_library(rung_test_settings INTERFACE)
target_include_directories(rung_test_settings INTERFACE
  ${PROJECT_SOURCE_DIR}/src ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(rung_test_settings INTERFACE
  RUNG_TEST_PROGRAM_DIR="$<TARGET_FILE_DIR:api_tests>"
  RUNG_TEST_SOURCE_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
# Optimising test code takes far longer than running it.
target_compile_options(rung_test_settings INTERFACE -O0 -ffp-contract=off)
target_link_libraries(rung_test_settings INTERFACE
  rung::rung Boost::headers fmt::fmt SQLite::SQLite3 TBB::tbb GTest::gmock)

file(GENERATE OUTPUT precompiled.cpp CONTENT "")
add_library(rung_test_headers OBJECT ${CMAKE_CURRENT_BINARY_DIR}/precompiled.cpp)
target_link_libraries(rung_test_headers PRIVATE rung_test_settings)
target_precompile_headers(rung_test_headers PRIVATE
  <gmock/gmock.h> <gtest/gtest.h> <chrono> <filesystem> <fstream> <thread>)
rung_set_warnings(rung_test_headers)

function(rung_set_up_test_target target)
  target_link_libraries(${target} PRIVATE rung_test_settings)
  target_precompile_headers(${target} REUSE_FROM rung_test_headers)
  rung_set_warnings(${target})
endfunction()

set(support "")
file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
list(FILTER support_sources EXCLUDE REGEX "_test\\.cpp$")
if(support_sources)
  set(support rung_test_support)
  add_library(${support} STATIC ${support_sources})
  rung_set_up_test_target(${support})
endif()

add_custom_target(test_programs)
file(GLOB program_sources CONFIGURE_DEPENDS programs/*.cpp)
foreach(source IN LISTS program_sources)
  cmake_path(GET source STEM program)
  add_executable(${program} ${source})
  target_link_libraries(${program} PRIVATE ${support})
  rung_set_up_test_target(${program})
  add_dependencies(test_programs ${program})
endforeach()

add_custom_target(threaded_tests)
file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_test.cpp)
if(NOT RUNG_BUILD_CLI)
  list(FILTER test_sources EXCLUDE REGEX "^(cli|rl_cli|spec)/")
endif()
if(NOT RUNG_BUILD_RL)
  list(FILTER test_sources EXCLUDE REGEX "^rl")
endif()
# A sanitizer makes learning too slow, and has its own operator new.
if(RUNG_SANITIZE)
  list(FILTER test_sources EXCLUDE REGEX "/learning_test|^rl_allocations/")
endif()
# The campaign is long, and preloads a library, which a sanitizer does not allow.
if(RUNG_SANITIZE OR NOT RUNG_BUILD_CLI)
  list(FILTER test_sources EXCLUDE REGEX "^faults/")
endif()
if(NOT rung_torch_version)
  list(FILTER test_sources EXCLUDE REGEX "^rl_torch/")
endif()
foreach(source IN LISTS test_sources)
  string(REGEX MATCH "^[^/]+" directory ${source})
  set(program ${directory}_tests)
  if(NOT TARGET ${program})
    add_executable(${program})
    target_link_libraries(${program} PRIVATE ${support} GTest::gmock_main)
    rung_set_up_test_target(${program})
    gtest_discover_tests(${program} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 1800 NO_PRETTY_VALUES
      TEST_FILTER "-OtherReaders.Ray*" PROPERTIES LABELS ${directory})
    if(directory MATCHES "^(cli|rl_cli|spec)$")
      target_link_libraries(${program} PRIVATE rung::cli)
      add_dependencies(${program} rung_program)
    elseif(directory STREQUAL rl_torch)
      target_link_libraries(${program} PRIVATE rung::rl)
    elseif(directory MATCHES "^rl")
      target_link_libraries(${program} PRIVATE rung_rl_without_torch)
    endif()
    if(directory STREQUAL search)
      target_link_libraries(${program} PRIVATE Eigen3::Eigen)
      target_compile_definitions(${program} PRIVATE Eigen=RungEigen)
    endif()
    # The tsan test preset names the same directories.
    if(directory MATCHES "^(executors|output|process|rl|runtime|store)$")
      add_dependencies(threaded_tests ${program})
    endif()
  endif()
  target_sources(${program} PRIVATE ${source})
endforeach()
add_dependencies(threaded_tests test_programs)

# In a directory of its own, where no other program finds it.
add_library(stand_in_nvml MODULE executors/stand_in_nvml.cpp)
set_target_properties(stand_in_nvml PROPERTIES OUTPUT_NAME nvidia-ml SUFFIX .so.1
  LIBRARY_OUTPUT_DIRECTORY $<TARGET_FILE_DIR:api_tests>/nvml)
target_compile_features(stand_in_nvml PRIVATE cxx_std_20)
rung_set_warnings(stand_in_nvml)
add_dependencies(executors_tests stand_in_nvml)

if(RUNG_BUILD_CLI)
  add_subdirectory(cli)
  add_subdirectory(fuzz)
  if(NOT RUNG_SANITIZE)
    add_subdirectory(browser)
    add_subdirectory(cluster)
    add_subdirectory(faults)
  endif()
endif()
if(TARGET rl_cli_tests)
  add_subdirectory(rl_cli)
endif()
# A consumer could not link a library that needs a sanitizer's runtime.
if(NOT RUNG_SANITIZE)
  add_subdirectory(consumers)
endif()
if(RUNG_BUILD_CLI AND RUNG_BUILD_RL AND NOT RUNG_SANITIZE)
  add_subdirectory(whole_api)
endif()
# The manual's snippets are tried on an installation that has all parts.
if(RUNG_BUILD_CLI AND RUNG_BUILD_RL AND RUNG_INSTALL AND NOT RUNG_SANITIZE)
  add_subdirectory(docs)
endif()
