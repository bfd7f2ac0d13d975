halocline_add_test_program(halocline-test-cluster SOURCES binder_test.cpp probe_test.cpp host_test.cpp)
halocline_add_test(cluster.runtime RANKS 4 COMMAND $<TARGET_FILE:halocline-test-cluster>)
