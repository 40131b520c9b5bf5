# The library rung::rl_mpi and the program rung-mpi, if MPI and Boost.MPI are there.

set(RUNG_WITH_MPI AUTO CACHE STRING "Build rung::rl_mpi and rung-mpi: ON, OFF, or AUTO if MPI is found")
if(NOT RUNG_WITH_MPI)
  return()
endif()
set(rung_mpi_need REQUIRED)
if(RUNG_WITH_MPI STREQUAL AUTO)
  set(rung_mpi_need QUIET)
endif()

# In a function, so that the Boost_* variables stay as they are.
function(rung_find_mpi)
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI ${rung_mpi_need} COMPONENTS CXX)
  if(MPI_CXX_FOUND)
    find_package(Boost 1.74 ${rung_mpi_need} CONFIG COMPONENTS mpi)
  endif()
endfunction()
rung_find_mpi()
if(NOT TARGET Boost::mpi)
  message(STATUS "rung-mpi is left out: it needs MPI and Boost.MPI")
  return()
endif()

add_library(rung_rl_mpi src/rl/mpi/mpi_main.cpp src/rl/mpi/rank_trial.cpp)
add_library(rung::rl_mpi ALIAS rung_rl_mpi)
rung_set_up_library(rung_rl_mpi)
set_target_properties(rung_rl_mpi PROPERTIES EXPORT_NAME rl_mpi)
target_link_libraries(rung_rl_mpi PUBLIC rung_rl PRIVATE Boost::mpi MPI::MPI_CXX)

add_executable(rung_mpi_program src/rl/mpi/main.cpp)
set_target_properties(rung_mpi_program PROPERTIES OUTPUT_NAME rung-mpi)
target_link_libraries(rung_mpi_program PRIVATE rung_rl_mpi)
rung_set_warnings(rung_mpi_program)

if(NOT RUNG_BUILD_RL)
  set_target_properties(rung_rl_mpi rung_mpi_program PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
