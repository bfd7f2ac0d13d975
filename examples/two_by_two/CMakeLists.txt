halocline_add_program(halocline-two-by-two SOURCES two_by_two.cpp)
