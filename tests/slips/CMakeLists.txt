halocline_add_test_program(halocline-test-slips SOURCES moved_memory_test.cpp sizes_test.cpp overlap_test.cpp
                           streams_test.cpp random_use_test.cpp)
# The tests move little data, and optimising them would take longer than running them.
target_compile_options(halocline-test-slips PRIVATE -O0)
foreach(ranks 1 3)
  halocline_add_test(slips.${ranks}-ranks RANKS ${ranks} COMMAND $<TARGET_FILE:halocline-test-slips>)
endforeach()
