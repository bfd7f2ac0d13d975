# How this project's own programs and tests are compiled.
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CUDA_STANDARD 20)
set(CMAKE_CUDA_RUNTIME_LIBRARY Shared)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
list(APPEND CMAKE_PREFIX_PATH "${PROJECT_SOURCE_DIR}/.deps")

# Warnings for TARGET. Without CUDA its .cu files are compiled as C++.
function(halocline_configure target)
  target_link_libraries(${target} PUBLIC halocline::halocline)
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-Wall -Wextra -Wpedantic -Wshadow>
                         $<$<COMPILE_LANGUAGE:CUDA>:--extended-lambda -Xcompiler=-Wall,-Wextra>)
  set_target_properties(${target} PROPERTIES COMPILE_WARNING_AS_ERROR ${HALOCLINE_WERROR})
  if(NOT HALOCLINE_HAS_CUDA)
    get_target_property(sources ${target} SOURCES)
    list(FILTER sources INCLUDE REGEX "\\.cu$")
    if(sources)
      set_source_files_properties(${sources} PROPERTIES LANGUAGE CXX)
    endif()
  endif()
endfunction()

# The library's kernels, compiled once for all programs.
add_library(halocline-kernels OBJECT "${PROJECT_SOURCE_DIR}/include/halocline/kernels.cu")
halocline_configure(halocline-kernels)

# halocline_add_program(NAME SOURCES file... [LIBRARIES target...])
function(halocline_add_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  halocline_configure(${name})
  target_link_libraries(${name} PRIVATE halocline-kernels ${arg_LIBRARIES})
endfunction()

# Adds every sub-folder that has a CMakeLists.txt.
function(halocline_add_subdirectories)
  file(GLOB lists CONFIGURE_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/*/CMakeLists.txt")
  foreach(list IN LISTS lists)
    cmake_path(GET list PARENT_PATH folder)
    add_subdirectory("${folder}")
  endforeach()
endfunction()
