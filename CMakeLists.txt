cmake_minimum_required(VERSION 3.25)
project(rung
  VERSION 0.1.0
  DESCRIPTION "Embeddable hyperparameter tuning and trial management"
  LANGUAGES CXX)

option(RUNG_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(RUNG_BUILD_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})
option(RUNG_BUILD_BENCHMARKS "Build the benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(RUNG_INSTALL "Generate the install rules" ${PROJECT_IS_TOP_LEVEL})
option(RUNG_WARNINGS_AS_ERRORS "Fail on a compiler warning in rung's own code" OFF)

include(GNUInstallDirs)
include(cmake/Warnings.cmake)
if(PROJECT_IS_TOP_LEVEL)
  include(cmake/TopLevel.cmake)
endif()

# cmake/rungConfig.cmake.in repeats these.
find_package(Threads REQUIRED)
find_package(Boost 1.74 REQUIRED CONFIG)
find_package(SQLite3 3.37 REQUIRED)
# A host that builds its own copy must not end up with a second one.
if(NOT TARGET nlohmann_json::nlohmann_json)
  find_package(nlohmann_json 3.11 REQUIRED)
endif()
if(NOT TARGET TBB::tbb)
  find_package(TBB 2021.5 REQUIRED)
endif()

file(GLOB_RECURSE rung_sources CONFIGURE_DEPENDS src/*.cpp)
add_library(rung ${rung_sources})
add_library(rung::rung ALIAS rung)
set_target_properties(rung PROPERTIES
  POSITION_INDEPENDENT_CODE ON
  VERSION ${PROJECT_VERSION}
  # No two releases promise the same ABI.
  SOVERSION ${PROJECT_VERSION})
target_compile_features(rung PUBLIC cxx_std_20)
target_include_directories(rung
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
         $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
  PRIVATE src)
target_compile_options(rung PRIVATE
  # Fused multiply-adds would make seeded draws differ between processors.
  -ffp-contract=off
  # Position-independent code could otherwise not inline its own functions.
  $<$<CXX_COMPILER_ID:GNU,Clang>:-fno-semantic-interposition>)
target_compile_definitions(rung PRIVATE RUNG_VERSION="${PROJECT_VERSION}")
target_link_libraries(rung
  PUBLIC nlohmann_json::nlohmann_json Threads::Threads
  PRIVATE $<BUILD_INTERFACE:Boost::headers> SQLite::SQLite3 TBB::tbb)
rung_set_warnings(rung)
if(PROJECT_IS_TOP_LEVEL)
  # The consumer tests build without this, so it hides no missing include.
  target_precompile_headers(rung PRIVATE
    <algorithm> <chrono> <cmath> <filesystem> <functional> <map> <memory> <mutex> <optional>
    <stop_token> <string> <variant> <vector>)
endif()

if(RUNG_INSTALL)
  include(cmake/Install.cmake)
endif()
if(RUNG_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(RUNG_BUILD_EXAMPLES AND EXISTS ${PROJECT_SOURCE_DIR}/examples/CMakeLists.txt)
  add_subdirectory(examples)
endif()
if(RUNG_BUILD_BENCHMARKS AND EXISTS ${PROJECT_SOURCE_DIR}/bench/CMakeLists.txt)
  add_subdirectory(bench)
endif()
