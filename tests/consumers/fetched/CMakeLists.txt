cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)

include(FetchContent)
FetchContent_Declare(rung GIT_REPOSITORY ${RUNG_URL} GIT_TAG main)
FetchContent_MakeAvailable(rung)

add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE rung::rung)

add_executable(missing_libraries missing_libraries.cpp)
target_link_libraries(missing_libraries PRIVATE rung::rung)
