find_package(Catch2 3 QUIET)
if(NOT Catch2_FOUND)
  message(WARNING "Catch2 3 was not found, so the tests are not built. scripts/test installs it.")
  return()
endif()

file(STRINGS "${PROJECT_SOURCE_DIR}/scripts/small-machine.env" HALOCLINE_TEST_ENVIRONMENT REGEX "^[A-Z]")
list(APPEND HALOCLINE_TEST_ENVIRONMENT HALOCLINE_TIMEOUT=120 "PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}/support")
if(CMAKE_BUILD_TYPE STREQUAL "Sanitize")
  # MPI leaks from plug-ins that it has unloaded by then, which no suppression can name. Some tests ask for more
  # memory than there is.
  list(APPEND HALOCLINE_TEST_ENVIRONMENT ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1)
endif()

# halocline_add_test(NAME [RANKS n] COMMAND word... [ENVIRONMENT name=value...])
# With RANKS the command runs under mpiexec. Status 77 means skipped. Under `ctest --parallel 2` it runs alone.
function(halocline_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "RANKS" "COMMAND;ENVIRONMENT")
  set(launcher "")
  if(arg_RANKS)
    set(launcher ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${arg_RANKS} ${MPIEXEC_PREFLAGS})
  endif()
  add_test(NAME ${name} COMMAND ${launcher} ${arg_COMMAND})
  set(environment ${HALOCLINE_TEST_ENVIRONMENT} MPIEXEC=${MPIEXEC_EXECUTABLE}
                  HALOCLINE_BIN=${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${arg_ENVIRONMENT})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${environment}" SKIP_RETURN_CODE 77 TIMEOUT 300 PROCESSORS 2)
endfunction()

add_library(halocline-test-main OBJECT support/main.cpp)
halocline_configure(halocline-test-main)
target_include_directories(halocline-test-main PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(halocline-test-main PUBLIC Catch2::Catch2)

# halocline_add_test_program(NAME SOURCES file... [LIBRARIES target...])
# A Catch2 program whose main() holds a Runtime. Its sources are compiled as one unit, because each
# unit parses the library and Catch2 again.
function(halocline_add_test_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  halocline_add_program(${name} SOURCES ${arg_SOURCES} LIBRARIES halocline-test-main ${arg_LIBRARIES})
  set_target_properties(${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  target_compile_options(${name} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O1>)
endfunction()

halocline_add_subdirectories()
