if(TARGET halocline-app-common)
  halocline_add_program(halocline-heat3d SOURCES heat3d.cu LIBRARIES halocline-app-common)
endif()
