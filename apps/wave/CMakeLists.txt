if(TARGET halocline-app-common)
  halocline_add_program(halocline-wave SOURCES wave.cu LIBRARIES halocline-app-common)
endif()
