# Tests against real daemons. Each class starts its own, in a network of its own.

find_program(rung_python python3)
if(NOT rung_python)
  return()
endif()

foreach(suite IN ITEMS endings_test.Endings
    slurm_test.Allocation slurm_test.LostNode slurm_test.Queue slurm_test.LostJob slurm_test.Requeue
    slurm_test.GpusOfAJob slurm_test.GpusFromTheQueue slurm_test.Heterogeneous
    upload_test.Folder upload_test.S3 upload_test.Gcs aws_test.Aws
    mpi_test.Ranks mpi_test.UnderSrun)
  string(REPLACE "_test" "" name ${suite})
  add_test(NAME Cluster.${name} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    COMMAND ${PROJECT_SOURCE_DIR}/scripts/isolated ${rung_python} -B -m unittest -v ${suite})
  set_tests_properties(Cluster.${name} PROPERTIES LABELS cluster SKIP_RETURN_CODE 77
    SKIP_REGULAR_EXPRESSION "Ran 0 tests.*OK .skipped"
    ENVIRONMENT RUNG_TEST_PROGRAM_DIR=$<TARGET_FILE_DIR:rung_program>)
endforeach()
# The longest go first, so that the other tests run beside them.
set_tests_properties(Cluster.upload.S3 Cluster.upload.Gcs PROPERTIES COST 50)
