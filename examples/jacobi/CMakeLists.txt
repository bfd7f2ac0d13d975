# Also a project of its own: cmake -S . -B build -DCMAKE_PREFIX_PATH=<where Halocline is installed>
cmake_minimum_required(VERSION 3.25)
project(halocline-example-jacobi LANGUAGES CXX)

if(NOT TARGET halocline::compiled)
  find_package(halocline 1.2 REQUIRED)
endif()

if(HALOCLINE_HAS_CUDA)
  enable_language(CUDA)
else()
  set_source_files_properties(jacobi.cu PROPERTIES LANGUAGE CXX)
endif()

add_executable(halocline-example-jacobi jacobi.cu)
target_link_libraries(halocline-example-jacobi PRIVATE halocline::compiled)
