foreach(way IN ITEMS installed subdirectory fetched)
  add_test(NAME Consumers.${way}
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check ${way} ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR})
  # One at a time, so that the second to compile rung finds it in ccache.
  set_tests_properties(Consumers.${way} PROPERTIES
    LABELS consumers
    RESOURCE_LOCK consumers
    COST 100
    ENVIRONMENT "CXX=${CMAKE_CXX_COMPILER};CMAKE_GENERATOR=${CMAKE_GENERATOR}")
endforeach()
if(NOT RUNG_INSTALL)
  set_tests_properties(Consumers.installed PROPERTIES DISABLED ON)
endif()

# It must not compile, and the compiler must say why.
file(GENERATE OUTPUT mutable_lambda.cpp CONTENT [[
#include <rung/trainable.hpp>
const rung::AnyTrainable counting = [calls = 0](const rung::Config&) mutable { return ++calls; };
]])
add_test(NAME Consumers.MutableLambdaIsExplained
  COMMAND ${CMAKE_CXX_COMPILER} -std=c++20 -fsyntax-only -I${PROJECT_SOURCE_DIR}/include
    ${CMAKE_CURRENT_BINARY_DIR}/mutable_lambda.cpp)
set_tests_properties(Consumers.MutableLambdaIsExplained PROPERTIES
  LABELS consumers PASS_REGULAR_EXPRESSION "cannot be a mutable lambda")

# This gives clang-tidy the files' flags.
add_library(consumer_source OBJECT EXCLUDE_FROM_ALL
  main.cpp command_line/own_main.cpp command_line/plugin.cpp fetched/missing_libraries.cpp
  reinforcement/learner.cpp)
target_link_libraries(consumer_source PRIVATE rung::rung)
rung_set_warnings(consumer_source)
if(rung_torch_version)
  add_library(custom_model_source OBJECT EXCLUDE_FROM_ALL custom_model/custom_model.cpp)
  target_link_libraries(custom_model_source PRIVATE rung::rl)
  rung_set_warnings(custom_model_source)
endif()
