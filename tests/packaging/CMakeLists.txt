# The consumer gets this build's compilers and MPI.
set(options "-G${CMAKE_GENERATOR}")
foreach(name IN ITEMS CMAKE_MAKE_PROGRAM CMAKE_CXX_COMPILER CMAKE_CUDA_COMPILER CMAKE_CUDA_HOST_COMPILER
                      MPI_CXX_COMPILER NCCL_INCLUDE_DIR NCCL_LIBRARY HALOCLINE_CUDA HALOCLINE_NCCL)
  if(NOT "${${name}}" STREQUAL "")
    list(APPEND options "-D${name}=${${name}}")
  endif()
endforeach()

# The other ways take as long again, and are left to scripts/check-all.
foreach(way IN ITEMS installed git)
  halocline_add_test(packaging.${way} COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/consume" ${way} ${options})
  # They mostly compile, which other such tests can do beside them.
  set_tests_properties(packaging.${way} PROPERTIES PROCESSORS 1 TIMEOUT 600)
endforeach()

if(HALOCLINE_PYTHON)
  halocline_add_test(packaging.layers COMMAND "${HALOCLINE_PYTHON}" -B "${CMAKE_CURRENT_SOURCE_DIR}/layers.py")
endif()

# cmake --build DIR --target halocline-headers-alone
file(GLOB_RECURSE headers RELATIVE "${PROJECT_SOURCE_DIR}/include" "${PROJECT_SOURCE_DIR}/include/*.hpp"
     "${PROJECT_SOURCE_DIR}/include/*.cuh")
if(NOT HALOCLINE_NCCL_DEVICE)
  list(FILTER headers EXCLUDE REGEX "/nccl/device/|/link/network")
endif()
add_library(halocline-headers-alone OBJECT EXCLUDE_FROM_ALL)
foreach(header IN LISTS headers)
  string(REGEX REPLACE "\\.hpp$" ".cpp" source "${header}")
  string(REGEX REPLACE "\\.cuh$" ".cu" source "${source}")
  if(HALOCLINE_HAS_CUDA OR source MATCHES "\\.cpp$")
    file(CONFIGURE OUTPUT "alone/${source}" CONTENT "#include <${header}>\n")
    target_sources(halocline-headers-alone PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/alone/${source}")
  endif()
endforeach()
halocline_set_warnings(halocline-headers-alone)
target_link_libraries(halocline-headers-alone PRIVATE halocline::halocline)
target_compile_options(halocline-headers-alone PRIVATE -O0)
set_target_properties(halocline-headers-alone PROPERTIES COMPILE_WARNING_AS_ERROR ON EXPORT_COMPILE_COMMANDS OFF)
