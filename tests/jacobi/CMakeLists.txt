if(NOT TARGET halocline-jacobi-parts)
  return()
endif()

halocline_add_test_program(jacobi-tests SOURCES convergence_test.cpp inputs_test.cpp pass_test.cpp
                           LIBRARIES halocline-jacobi-parts)
target_compile_options(jacobi-tests PRIVATE -ffp-contract=off)
halocline_add_test(jacobi.parts RANKS 1 COMMAND $<TARGET_FILE:jacobi-tests>)

foreach(name solver residual error files multigrid checkpoints)
  if(HALOCLINE_PYTHON)
    halocline_add_test(jacobi.${name} COMMAND ${HALOCLINE_PYTHON} -B "${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.py")
  else()
    halocline_add_test(jacobi.${name} COMMAND sh -c "echo needs Python with NumPy && exit 77")
  endif()
endforeach()
