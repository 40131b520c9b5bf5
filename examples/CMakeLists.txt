foreach(example IN ITEMS lambda ask_tell custom_scheduler)
  add_executable(${example}_example ${example}.cpp)
  target_link_libraries(${example}_example PRIVATE rung::rung)
  rung_set_warnings(${example}_example)
endforeach()

add_subdirectory(fashion_mnist)

if(RUNG_BUILD_TESTS)
  add_subdirectory(${PROJECT_SOURCE_DIR}/tests/examples tests)
endif()
