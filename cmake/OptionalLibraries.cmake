# The libraries that rung::rung can do without. A feature whose library is missing says what to
# install when it is used.

set(RUNG_WITH_PNG AUTO CACHE STRING "Encode PNGs with libpng: ON, OFF, or AUTO if it is found")
set(RUNG_WITH_GIF AUTO CACHE STRING "Encode GIFs with giflib: ON, OFF, or AUTO if it is found")
set(RUNG_WITH_PCRE2 AUTO CACHE STRING "Match metric patterns with PCRE2: ON, OFF, or AUTO if it is found")

if(RUNG_WITH_PNG)
  find_package(PNG 1.6.29 QUIET)
endif()
if(RUNG_WITH_GIF)
  find_package(GIF 5.2 QUIET)
endif()
if(RUNG_WITH_PCRE2)
  rung_import_library(pcre2 pcre2.h pcre2-8)
endif()

# Links the target if it is there, and sets rung_has_NAME. Only the sources that match the regular
# expression get the macro RUNG_HAS_NAME, so a change recompiles no others.
function(rung_use_if_found name target package feature source_regex)
  set(has 0)
  if(RUNG_WITH_${name} AND TARGET ${target})
    set(has 1)
    target_link_libraries(rung PRIVATE ${target})
  elseif(RUNG_WITH_${name} AND NOT RUNG_WITH_${name} STREQUAL AUTO)
    message(FATAL_ERROR "${feature} need ${package}. Install it, or set RUNG_WITH_${name} to OFF.")
  elseif(RUNG_WITH_${name})
    message(STATUS "${feature} are left out: they need ${package}")
  endif()
  list(FILTER rung_sources INCLUDE REGEX ${source_regex})
  set_property(SOURCE ${rung_sources} APPEND PROPERTY COMPILE_DEFINITIONS RUNG_HAS_${name}=${has})
  set(rung_has_${name} ${has} PARENT_SCOPE)
endfunction()

rung_use_if_found(PNG PNG::PNG "libpng (libpng-dev)" PNGs "/(png_codec|data_url)\\.cpp$")
rung_use_if_found(GIF GIF::GIF "giflib (libgif-dev)" GIFs "/(gif_encoder|data_url)\\.cpp$")
rung_use_if_found(PCRE2 rung::pcre2 "PCRE2 (libpcre2-dev)" "Metric patterns" "/metric_pattern\\.cpp$")
