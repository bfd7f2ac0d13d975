halocline_add_program(halocline-test-victim SOURCES victim.cpp)
target_include_directories(halocline-test-victim PRIVATE "${PROJECT_SOURCE_DIR}/tools")
target_compile_options(halocline-test-victim PRIVATE -O0)

halocline_add_test(faults.host COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/host-checks")
# They count seconds.
set_tests_properties(faults.host PROPERTIES RUN_SERIAL ON)
if(TARGET halocline-doctor AND TARGET halocline-jacobi)
  halocline_add_test(faults.two-hosts COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/two-hosts")
  set_tests_properties(faults.two-hosts PROPERTIES RUN_SERIAL ON)
endif()
