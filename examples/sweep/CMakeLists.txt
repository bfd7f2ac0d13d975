if(TARGET halocline-example-common)
  halocline_add_program(halocline-sweep SOURCES deflection.cu main.cpp results.cpp LIBRARIES halocline-example-common)
endif()
