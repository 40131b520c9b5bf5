cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)

add_subdirectory(${RUNG_SOURCE} rung)

if(TARGET api_tests OR CMAKE_BUILD_TYPE)
  message(FATAL_ERROR "rung added its tests to its host, or chose the build type")
endif()
if(NOT TARGET rung::cli OR NOT TARGET rung::rl)
  message(FATAL_ERROR "rung did not offer rung::cli and rung::rl to its host")
endif()

add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE rung::rung)
