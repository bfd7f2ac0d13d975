if(TARGET halocline-jacobi-parts)
  halocline_add_program(halocline-scaling SOURCES main.cpp LIBRARIES halocline-jacobi-parts)
endif()
