# rung_import_library(NAME HEADER LIBRARY) defines the target rung::NAME if it finds both files. It is
# for libraries that Debian ships without a CMake package.
function(rung_import_library name header library)
  find_path(rung_${name}_include_dir ${header})
  find_library(rung_${name}_library ${library})
  mark_as_advanced(rung_${name}_include_dir rung_${name}_library)
  if(rung_${name}_include_dir AND rung_${name}_library AND NOT TARGET rung::${name})
    add_library(rung::${name} UNKNOWN IMPORTED)
    set_target_properties(rung::${name} PROPERTIES
      IMPORTED_LOCATION ${rung_${name}_library}
      INTERFACE_INCLUDE_DIRECTORIES ${rung_${name}_include_dir})
  endif()
endfunction()
