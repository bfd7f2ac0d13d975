halocline_add_test_program(halocline-test-cluster SOURCES binder_test.cpp probe_test.cpp host_test.cpp)
if(TARGET halocline-doctor-parts)
  target_sources(halocline-test-cluster PRIVATE doctor_test.cpp)
  target_link_libraries(halocline-test-cluster PRIVATE halocline-doctor-parts)
endif()
halocline_add_test(cluster.runtime RANKS 4 COMMAND $<TARGET_FILE:halocline-test-cluster>)

add_executable(halocline-test-pretend-node pretend_node.cpp)
halocline_configure(halocline-test-pretend-node)
target_compile_options(halocline-test-pretend-node PRIVATE -O0)

if(TARGET halocline-doctor AND HALOCLINE_PYTHON)
  add_library(halocline-test-ucx-without-threads MODULE ucx_without_threads.cpp)
  halocline_set_warnings(halocline-test-ucx-without-threads)
  halocline_add_test(cluster.doctor COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/doctor" "${HALOCLINE_PYTHON}"
                     $<TARGET_FILE:halocline-test-ucx-without-threads>)
endif()
