cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)

add_subdirectory(${RUNG_SOURCE} rung)

if(TARGET api_tests OR CMAKE_BUILD_TYPE)
  message(FATAL_ERROR "rung added its tests to its host, or chose the build type")
endif()

add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE rung::rung)
