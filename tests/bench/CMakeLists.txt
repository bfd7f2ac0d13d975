halocline_add_test_program(halocline-test-plan-file SOURCES plan_file_test.cpp)
target_compile_definitions(halocline-test-plan-file
                           PRIVATE HALOCLINE_FIXTURE="${CMAKE_CURRENT_SOURCE_DIR}/version-1.plans")
target_compile_options(halocline-test-plan-file PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O0>)
halocline_add_test(bench.plan_file RANKS 2 COMMAND $<TARGET_FILE:halocline-test-plan-file>)

if(NOT TARGET halocline-bench OR NOT HALOCLINE_PYTHON)
  return()
endif()
add_library(halocline-test-faulty-mpi MODULE faulty_mpi.cpp)
target_link_libraries(halocline-test-faulty-mpi PRIVATE MPI::MPI_CXX)
foreach(name IN ITEMS cases replay report)
  halocline_add_test(bench.${name} COMMAND "${HALOCLINE_PYTHON}" -B "${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.py"
                     ENVIRONMENT FAULTY_MPI=$<TARGET_FILE:halocline-test-faulty-mpi>)
endforeach()
