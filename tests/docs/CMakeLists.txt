# The manual's snippets, taken from the Markdown itself. The C++ ones are compiled inside the
# templates of contexts/, and pages_test.py runs the rest against an installed rung.

find_program(rung_python python3)
if(NOT rung_python)
  return()
endif()

file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
file(GLOB contexts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/contexts contexts/*.in)
list(TRANSFORM contexts REPLACE "\\.in$" "" OUTPUT_VARIABLE sources)
list(TRANSFORM contexts PREPEND contexts/)

# The sources are by-products, so that an edit to the prose compiles nothing again.
add_custom_command(OUTPUT filled.stamp BYPRODUCTS ${sources}
  COMMAND ${rung_python} -B ${CMAKE_CURRENT_SOURCE_DIR}/contexts.py ${CMAKE_CURRENT_BINARY_DIR}
  COMMAND ${CMAKE_COMMAND} -E touch filled.stamp
  DEPENDS ${pages} ${contexts} contexts.py markdown.py
  COMMENT "Taking the C++ snippets out of the manual")
add_custom_target(docs_sources DEPENDS filled.stamp)

add_library(docs_fragments OBJECT fragments.cpp)
add_library(docs_plugin MODULE plugin.cpp)
add_executable(docs_own_main own_main.cpp)
add_executable(docs_readme readme.cpp)
add_executable(docs_workers workers.cpp)
target_link_libraries(docs_own_main PRIVATE rung::cli)

add_custom_target(docs_tests)
foreach(target IN ITEMS docs_fragments docs_plugin docs_own_main docs_readme docs_workers)
  set_target_properties(${target} PROPERTIES UNITY_BUILD OFF
    RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  target_include_directories(${target} PRIVATE contexts)
  target_link_libraries(${target} PRIVATE rung::rung)
  target_compile_options(${target} PRIVATE -O0)
  rung_set_warnings(${target})
  add_dependencies(${target} docs_sources)
  add_dependencies(docs_tests ${target})
endforeach()
# A fragment ends before it uses what it has made.
target_compile_options(docs_fragments PRIVATE -Wno-unused)

add_test(NAME Docs.install COMMAND ${CMAKE_COMMAND}
  --install ${PROJECT_BINARY_DIR} --prefix ${CMAKE_CURRENT_BINARY_DIR}/prefix)
set_tests_properties(Docs.install PROPERTIES LABELS docs FIXTURES_SETUP docs_prefix)

foreach(suite IN ITEMS links_test.Links pages_test.Coverage pages_test.Tutorial
    pages_test.Reference pages_test.Learning pages_test.Cluster)
  string(REGEX REPLACE ".*\\." "" name ${suite})
  add_test(NAME Docs.${name} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    COMMAND ${rung_python} -B -m unittest -v ${suite})
  set_tests_properties(Docs.${name} PROPERTIES LABELS docs FIXTURES_REQUIRED docs_prefix
    ENVIRONMENT "RUNG_TEST_DOCS_DIR=${CMAKE_CURRENT_BINARY_DIR};CXX=${CMAKE_CXX_COMPILER};CMAKE_GENERATOR=${CMAKE_GENERATOR}")
endforeach()
