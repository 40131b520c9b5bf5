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
    $<$<CXX_COMPILER_ID:GNU,Clang>:-fno-semantic-interposition>)
  rung_set_warnings(${target})
  if(PROJECT_IS_TOP_LEVEL)
    # The consumer tests build without this, so it hides no missing include.
    target_precompile_headers(${target} PRIVATE
      <algorithm> <chrono> <cmath> <filesystem> <functional> <map> <memory> <mutex> <optional>
      <stop_token> <string> <variant> <vector>)
  endif()
endfunction()
