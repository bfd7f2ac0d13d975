# Also a project of its own: cmake -S . -B build -DCMAKE_PREFIX_PATH=<where Halocline is installed>
cmake_minimum_required(VERSION 3.25)
project(halocline-minimal LANGUAGES CXX)

if(NOT TARGET halocline::halocline)
  find_package(halocline 1.2 REQUIRED)
endif()

if(HALOCLINE_HAS_CUDA)
  enable_language(CUDA)
else()
  set_source_files_properties(minimal.cu PROPERTIES LANGUAGE CXX)
endif()

# halocline::halocline is header-only. halocline::compiled builds the bulk of it once, and not in each file.
if(NOT HALOCLINE_MINIMAL_TARGET)
  set(HALOCLINE_MINIMAL_TARGET halocline::compiled)
endif()

add_executable(halocline-minimal minimal.cu)
target_link_libraries(halocline-minimal PRIVATE ${HALOCLINE_MINIMAL_TARGET})
