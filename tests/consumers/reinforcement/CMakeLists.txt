cmake_minimum_required(VERSION 3.25)
project(rl_consumer LANGUAGES CXX)

find_package(rung 0.1 REQUIRED COMPONENTS rl)

add_executable(learner learner.cpp)
target_link_libraries(learner PRIVATE rung::rl)
