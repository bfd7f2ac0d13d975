if(NOT TARGET halocline-example-common)
  return()
endif()

# Everything that does not communicate. The tests and halocline-scaling use it too.
add_library(halocline-jacobi-parts STATIC block.cpp block_io.cpp convergence.cpp model.cpp options.cpp
            outcome.cpp residual.cpp right_hand_side.cpp kernels/pass_cpu.cpp kernels/pass_gpu.cu)
halocline_configure(halocline-jacobi-parts)
target_link_libraries(halocline-jacobi-parts PUBLIC halocline-example-common)
# A fused multiply-add would round differently from the GPU, and in a loop's tail from its body.
set_source_files_properties(kernels/pass_cpu.cpp PROPERTIES COMPILE_OPTIONS "-ffp-contract=off;-fopenmp-simd")

halocline_add_program(halocline-jacobi SOURCES main.cpp LIBRARIES halocline-jacobi-parts)
# It only queues work, so more optimisation would add nothing but compile time.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O1)
