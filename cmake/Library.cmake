# The settings that rung's libraries share.
function(rung_set_up_library target)
  set_target_properties(${target} PROPERTIES
    POSITION_INDEPENDENT_CODE ON
    VERSION ${PROJECT_VERSION}
    # No two releases promise the same ABI.
    SOVERSION ${PROJECT_VERSION})
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target}
    PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
           $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
    PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_compile_options(${target} PRIVATE
    # Fused multiply-adds would make seeded draws differ between processors.
    -ffp-contract=off
    # Position-independent code could otherwise not inline its own functions.
    $<$<CXX_COMPILER_ID:GNU,Clang>:-fno-semantic-interposition>
    # Lazy binding would read the loader's tables, which a keeper may have given up.
    $<$<CXX_COMPILER_ID:GNU,Clang>:-fno-plt>)
  rung_set_warnings(${target})
  # A unity build joins each directory's sources, whose private names are kept distinct for it.
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources EXCLUDE REGEX "^\\$<TARGET_OBJECTS:")
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH directory)
    string(REGEX REPLACE ".*/?src/" "" directory ${directory})
    string(MAKE_C_IDENTIFIER ${directory} group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()
