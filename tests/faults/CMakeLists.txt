halocline_add_program(halocline-test-victim SOURCES victim.cpp)
target_include_directories(halocline-test-victim PRIVATE "${PROJECT_SOURCE_DIR}/apps")
target_compile_options(halocline-test-victim PRIVATE -O0)

halocline_add_program(halocline-test-endings SOURCES endings.cpp)
target_compile_options(halocline-test-endings PRIVATE -O0)

halocline_add_test_program(halocline-test-calls SOURCES calls_test.cpp)
halocline_add_test(faults.calls RANKS 3 COMMAND $<TARGET_FILE:halocline-test-calls>
                   ENVIRONMENT HALOCLINE_TEST_TRANSPORTS=mpi,staged)

# From the headers alone, compiled once for both.
add_library(halocline-test-plug-in OBJECT plug_in.cpp)
halocline_set_warnings(halocline-test-plug-in)
target_link_libraries(halocline-test-plug-in PUBLIC halocline::halocline)
target_compile_options(halocline-test-plug-in PRIVATE -O0 -fvisibility=hidden -fvisibility-inlines-hidden)
set_target_properties(halocline-test-plug-in PROPERTIES POSITION_INDEPENDENT_CODE ON)
foreach(name IN ITEMS first second)
  add_library(halocline-test-${name} MODULE)
  target_link_libraries(halocline-test-${name} PRIVATE halocline-test-plug-in)
endforeach()
add_executable(halocline-test-plug-in-host plug_in_host.cpp)
halocline_set_warnings(halocline-test-plug-in-host)
target_link_libraries(halocline-test-plug-in-host PRIVATE ${CMAKE_DL_LIBS})
halocline_add_test(faults.shared-libraries RANKS 2 COMMAND $<TARGET_FILE:halocline-test-plug-in-host>
                   $<TARGET_FILE:halocline-test-first> $<TARGET_FILE:halocline-test-second>)
# The job ends in a failure, as it should.
set_tests_properties(faults.shared-libraries PROPERTIES PASS_REGULAR_EXPRESSION "the libraries share their state")

halocline_add_test(faults.endings COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/ending-checks")
halocline_add_test(faults.host COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/host-checks")
# They count seconds.
set_tests_properties(faults.host faults.endings PROPERTIES RUN_SERIAL ON)
if(TARGET halocline-doctor AND TARGET halocline-jacobi)
  halocline_add_test(faults.two-hosts COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/two-hosts")
  set_tests_properties(faults.two-hosts PROPERTIES RUN_SERIAL ON)
endif()
