if(TARGET halocline-jacobi AND HALOCLINE_PYTHON)
  halocline_add_test(flags COMMAND ${HALOCLINE_PYTHON} -B "${CMAKE_CURRENT_SOURCE_DIR}/test_flags.py" ${PROJECT_VERSION})
endif()
