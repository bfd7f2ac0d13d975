# Also a project of its own: cmake -S . -B build -DCMAKE_PREFIX_PATH=<where Halocline is installed>
cmake_minimum_required(VERSION 3.25)
project(halocline-heat-c LANGUAGES C)

if(NOT TARGET halocline::c)
  find_package(halocline REQUIRED COMPONENTS C)
endif()

add_executable(halocline-heat-c heat.c)
target_link_libraries(halocline-heat-c PRIVATE halocline::c)
