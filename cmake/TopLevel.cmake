# Settings for the whole build tree, which rung leaves alone inside another project.

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

find_program(RUNG_CCACHE ccache DOC "The compiler cache, or OFF for none")
if(RUNG_CCACHE AND NOT DEFINED CMAKE_CXX_COMPILER_LAUNCHER)
  # Without this sloppiness, ccache passes over every file that uses a precompiled header.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_SLOPPINESS=pch_defines,time_macros ${RUNG_CCACHE})
endif()

set(RUNG_SANITIZE "" CACHE STRING "A value for -fsanitize, such as address,undefined")
if(RUNG_SANITIZE)
  add_compile_options(-fsanitize=${RUNG_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${RUNG_SANITIZE})
  # GCC's macros, which Clang lacks.
  if(CMAKE_CXX_COMPILER_ID STREQUAL Clang AND RUNG_SANITIZE MATCHES "address|thread")
    string(TOUPPER ${CMAKE_MATCH_0} rung_sanitizer)
    add_compile_definitions(__SANITIZE_${rung_sanitizer}__)
  endif()
endif()
