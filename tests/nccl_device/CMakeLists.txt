if(NOT TARGET CUDA::cuda_driver OR CUDAToolkit_VERSION VERSION_LESS 13)
  return()
endif()

# Its thread may outlive NCCL's hold on it.
add_library(halocline-test-card MODULE plug_in.cpp)
halocline_set_warnings(halocline-test-card)
target_link_libraries(halocline-test-card PRIVATE CUDA::cuda_driver Threads::Threads)
target_link_options(halocline-test-card PRIVATE LINKER:-z,nodelete)
set_target_properties(halocline-test-card PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}"
                      CXX_VISIBILITY_PRESET hidden SKIP_BUILD_RPATH ON)
