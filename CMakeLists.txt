cmake_minimum_required(VERSION 3.25)
project(rung VERSION 0.1.0 LANGUAGES CXX)

find_package(Threads REQUIRED)
find_package(Boost 1.74 REQUIRED CONFIG)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(SQLite3 3.37 REQUIRED)
find_package(TBB 2021.5 REQUIRED)

file(GLOB_RECURSE rung_sources CONFIGURE_DEPENDS src/*.cpp)
add_library(rung ${rung_sources})
add_library(rung::rung ALIAS rung)
target_compile_features(rung PUBLIC cxx_std_20)
target_include_directories(rung PUBLIC include PRIVATE src)
target_compile_options(rung PRIVATE -ffp-contract=off -Wall -Wextra -Wconversion -Wshadow)
set_source_files_properties(src/api/names.cpp PROPERTIES
  COMPILE_DEFINITIONS RUNG_VERSION="${PROJECT_VERSION}")
target_link_libraries(rung
  PUBLIC nlohmann_json::nlohmann_json Threads::Threads
  PRIVATE Boost::headers SQLite::SQLite3 TBB::tbb)
