cmake_minimum_required(VERSION 3.25)

file(STRINGS include/rung/version.hpp rung_version REGEX "define RUNG_VERSION")
string(REGEX MATCH "[0-9.]+" rung_version "${rung_version}")
project(rung
  VERSION ${rung_version}
  DESCRIPTION "Embeddable hyperparameter tuning and trial management"
  LANGUAGES CXX)

option(RUNG_BUILD_CLI "Build rung::cli and the rung program" ${PROJECT_IS_TOP_LEVEL})
option(RUNG_BUILD_RL "Build rung::rl and its plug-in" ${PROJECT_IS_TOP_LEVEL})
option(RUNG_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(RUNG_BUILD_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})
option(RUNG_BUILD_BENCHMARKS "Build the benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(RUNG_INSTALL "Generate the install rules" ${PROJECT_IS_TOP_LEVEL})
option(RUNG_WARNINGS_AS_ERRORS "Fail on a compiler warning in rung's own code" OFF)

include(GNUInstallDirs)
include(cmake/Library.cmake)
include(cmake/Warnings.cmake)
if(PROJECT_IS_TOP_LEVEL)
  include(cmake/TopLevel.cmake)
endif()

# cmake/rungConfig.cmake.in repeats those that are not only headers.
find_package(Threads REQUIRED)
find_package(Boost 1.74 REQUIRED CONFIG)
find_package(SQLite3 3.37 REQUIRED)
find_package(GIF 5.2 REQUIRED)
find_package(PNG 1.6.29 REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(rung_pcre2 REQUIRED IMPORTED_TARGET libpcre2-8>=10.34)
# A host that builds its own copy must not end up with a second one.
if(NOT TARGET nlohmann_json::nlohmann_json)
  find_package(nlohmann_json 3.11 REQUIRED)
endif()
if(NOT TARGET Eigen3::Eigen)
  find_package(Eigen3 3.4 REQUIRED CONFIG)
endif()
if(NOT TARGET TBB::tbb)
  find_package(TBB 2021.5 REQUIRED)
endif()

file(GLOB_RECURSE rung_sources CONFIGURE_DEPENDS src/*.cpp)
file(GLOB_RECURSE rung_other_sources src/cli/*.cpp src/rl/*.cpp src/spec/*.cpp)
list(REMOVE_ITEM rung_sources ${rung_other_sources})
add_library(rung ${rung_sources})
add_library(rung::rung ALIAS rung)
rung_set_up_library(rung)
target_link_libraries(rung
  PUBLIC nlohmann_json::nlohmann_json Threads::Threads
  PRIVATE $<BUILD_INTERFACE:Boost::headers> $<BUILD_INTERFACE:Eigen3::Eigen> SQLite::SQLite3
          GIF::GIF PNG::PNG TBB::tbb PkgConfig::rung_pcre2 ${CMAKE_DL_LIBS})
# The linker would otherwise mix it with a host's Eigen, which may be for another instruction set.
target_compile_definitions(rung PRIVATE Eigen=RungEigen)
include(cmake/Report.cmake)

if(RUNG_BUILD_CLI OR NOT PROJECT_IS_TOP_LEVEL)
  include(cmake/CommandLine.cmake)
endif()
if(RUNG_BUILD_RL OR NOT PROJECT_IS_TOP_LEVEL)
  include(cmake/ReinforcementLearning.cmake)
endif()
if(RUNG_INSTALL)
  include(cmake/Install.cmake)
  if(PROJECT_IS_TOP_LEVEL)
    include(cmake/Packages.cmake)
  endif()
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
