cmake_minimum_required(VERSION 3.25)
project(custom_model_consumer LANGUAGES CXX)

find_package(rung 0.1 REQUIRED COMPONENTS rl)

add_executable(custom_model custom_model.cpp)
target_link_libraries(custom_model PRIVATE rung::rl)
