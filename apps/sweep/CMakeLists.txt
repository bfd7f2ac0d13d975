if(TARGET halocline-app-common)
  halocline_add_program(halocline-sweep SOURCES deflection.cu main.cpp results.cpp LIBRARIES halocline-app-common)
endif()
