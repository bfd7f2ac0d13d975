halocline_add_test_program(halocline-test-placement SOURCES assign_test.cpp grant_test.cpp launcher_test.cpp)
halocline_add_test(placement RANKS 1 COMMAND $<TARGET_FILE:halocline-test-placement>)
