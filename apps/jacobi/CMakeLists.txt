if(NOT TARGET halocline-app-common)
  return()
endif()

# Everything that does not communicate. The tests and halocline-scaling use it too.
add_library(halocline-jacobi-parts STATIC block.cpp block_io.cpp checkpoint_file.cpp convergence.cpp inputs.cpp
            model.cpp modes.cpp options.cpp outcome.cpp residual.cpp kernels/pass_cpu.cpp kernels/pass_gpu.cu
            multigrid/meshes.cpp)
halocline_configure(halocline-jacobi-parts)
target_link_libraries(halocline-jacobi-parts PUBLIC halocline-app-common)
# A fused multiply-add would round differently from the GPU, and in a loop's tail from its body.
set_source_files_properties(kernels/pass_cpu.cpp PROPERTIES COMPILE_OPTIONS "-ffp-contract=off;-fopenmp-simd")

# The tests link it with other kernels too.
add_library(halocline-jacobi-main OBJECT main.cpp)
halocline_configure(halocline-jacobi-main)
target_link_libraries(halocline-jacobi-main PUBLIC halocline-jacobi-parts)
# It only queues work, so more optimisation would add nothing but compile time.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O1)

halocline_add_program(halocline-jacobi SOURCES multigrid/conjugate_gradients.cu LIBRARIES halocline-jacobi-main)
halocline_add_program(halocline-scaling SOURCES scaling/main.cpp LIBRARIES halocline-jacobi-parts)
