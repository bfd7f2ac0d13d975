# Also a project of its own: cmake -S . -B build -DCMAKE_PREFIX_PATH=<where Halocline is installed>
cmake_minimum_required(VERSION 3.25)
project(halocline-heat-fortran LANGUAGES Fortran)

if(NOT TARGET halocline::fortran)
  find_package(halocline REQUIRED COMPONENTS Fortran)
endif()

add_executable(halocline-heat-fortran heat.f90)
target_link_libraries(halocline-heat-fortran PRIVATE halocline::fortran)
