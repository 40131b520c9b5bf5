cmake_minimum_required(VERSION 3.25)
project(command_line_consumer LANGUAGES CXX)

find_package(rung 0.1 REQUIRED COMPONENTS cli)

add_executable(own_main own_main.cpp)
target_link_libraries(own_main PRIVATE rung::cli)

add_library(plugin MODULE plugin.cpp)
target_link_libraries(plugin PRIVATE rung::rung)
