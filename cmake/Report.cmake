# Builds the report's page, and the plotting library that it carries, into the library.

find_file(RUNG_CHART_JS chart.min.js PATH_SUFFIXES share/javascript/chart.js
  DOC "Chart.js 3, as one script for a browser")

# Adds to `rung_page_source` a function that gives the files' bytes, one after another.
function(rung_embed function)
  set(digits "")
  foreach(file IN LISTS ARGN)
    file(READ ${file} more HEX)
    string(APPEND digits ${more})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  endforeach()
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${digits}")
  set(rung_page_source "${rung_page_source}
std::string_view rung::detail::page::${function}() {
  static const unsigned char bytes[] = {${bytes}0};
  return {reinterpret_cast<const char*>(bytes), sizeof(bytes) - 1};
}
" PARENT_SCOPE)
endfunction()

set(rung_page ${PROJECT_SOURCE_DIR}/src/tools/report/page)
set(rung_page_source "#include \"tools/report/page_files.hpp\"\n")
rung_embed(style ${rung_page}/style.css)
rung_embed(scripts ${rung_page}/parts.js ${rung_page}/table.js ${rung_page}/progress_charts.js
  ${rung_page}/parameter_charts.js ${rung_page}/main.js)
if(RUNG_CHART_JS)
  rung_embed(chart_library ${RUNG_CHART_JS})
else()
  message(STATUS "Reports are left out: they need Chart.js 3 (libjs-chart.js, or RUNG_CHART_JS)")
  rung_embed(chart_library)
endif()
file(CONFIGURE OUTPUT page_files.cpp CONTENT "@rung_page_source@" @ONLY)
target_sources(rung PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/page_files.cpp)
