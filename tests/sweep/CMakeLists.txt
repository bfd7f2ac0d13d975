if(TARGET halocline-sweep AND HALOCLINE_PYTHON)
  halocline_add_test(sweep COMMAND ${HALOCLINE_PYTHON} -B "${CMAKE_CURRENT_SOURCE_DIR}/test_sweep.py")
endif()
