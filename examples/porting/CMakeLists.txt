# A plain CUDA code, so unlike the other examples it has no CPU version.
if(NOT HALOCLINE_HAS_CUDA)
  return()
endif()
add_library(halocline-porting-heat OBJECT heat.cu)
halocline_configure(halocline-porting-heat)
halocline_add_program(halocline-porting-before SOURCES before.cpp LIBRARIES halocline-porting-heat)
halocline_add_program(halocline-porting-after SOURCES after.cpp LIBRARIES halocline-porting-heat)
