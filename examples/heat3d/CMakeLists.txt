if(TARGET halocline-example-common)
  halocline_add_program(halocline-heat3d SOURCES heat3d.cu LIBRARIES halocline-example-common)
endif()
