if(TARGET halocline-example-common)
  halocline_add_program(halocline-wave SOURCES wave.cu LIBRARIES halocline-example-common)
endif()
