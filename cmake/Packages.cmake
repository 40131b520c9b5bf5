# A .deb and a source archive, for scripts/package.

set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_PACKAGE_CONTACT "The rung project" CACHE STRING "The maintainer of the .deb")
set(CPACK_PACKAGE_DESCRIPTION "The headers, the libraries and the command line.")
set(CPACK_STRIP_FILES ON)
set(CPACK_THREADS 0)

set(CPACK_GENERATOR DEB)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# What a program needs to link rung::rung; and then to link the other targets, or to upload.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "nlohmann-json3-dev, libfmt-dev, libsqlite3-dev, libtbb-dev")
foreach(name IN ITEMS PNG GIF PCRE2)
  if(rung_has_${name})
    string(TOLOWER ", lib${name}-dev" package)
    string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS "${package}")
  endif()
endforeach()
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libboost-program-options-dev, libyaml-cpp-dev, liblz4-dev")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libtorch-dev, libopenblas0-openmp, libboost-mpi-dev, rclone")

set(CPACK_SOURCE_GENERATOR TGZ)
set(CPACK_SOURCE_PACKAGE_FILE_NAME rung-${PROJECT_VERSION})
set(CPACK_VERBATIM_VARIABLES ON)
string(REGEX REPLACE "([][+.*()^$?|\\\\])" "\\\\\\1" rung_top "${PROJECT_SOURCE_DIR}")
set(CPACK_SOURCE_IGNORE_FILES
  "^${rung_top}/(build|\\.git|\\.ci)(/|$)" "/(rung_results|__pycache__|\\.[a-z]*_?cache)/")
include(CPack)
