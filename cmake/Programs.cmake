# How this project's own programs and tests are compiled.
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CUDA_STANDARD 20)
set(CMAKE_CUDA_RUNTIME_LIBRARY Shared)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# Nothing here is a module, and the scan would read every file twice.
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
# MPI, CUDA and NCCL often live outside the loader's path, and an installed program must still find them.
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)

# The tests that drive programs need NumPy, and one SciPy, which the first python3 on the PATH may lack.
function(halocline_has_module result python)
  execute_process(COMMAND "${python}" -c "import ${module}" RESULT_VARIABLE status OUTPUT_QUIET ERROR_QUIET)
  if(NOT status EQUAL 0)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()
foreach(module scipy numpy)
  find_program(HALOCLINE_PYTHON python3 PATHS "${PROJECT_SOURCE_DIR}/.deps/python/bin" VALIDATOR halocline_has_module)
endforeach()

# Warnings for TARGET. Without CUDA its .cu files are compiled as C++.
function(halocline_set_warnings target)
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:C,CXX>:-Wall -Wextra -Wpedantic -Wshadow>
                         $<$<COMPILE_LANG_AND_ID:Fortran,GNU>:-Wall -Wextra -std=f2018>
                         $<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-Wall,-Wextra>)
  set_target_properties(${target} PROPERTIES COMPILE_WARNING_AS_ERROR ${HALOCLINE_WERROR})
  if(NOT HALOCLINE_HAS_CUDA)
    get_target_property(sources ${target} SOURCES)
    list(FILTER sources INCLUDE REGEX "\\.cu$")
    if(sources)
      set_source_files_properties(${sources} PROPERTIES LANGUAGE CXX)
    endif()
  endif()
endfunction()

halocline_set_warnings(halocline-compiled)

# The same, for a TARGET that uses the library, which is compiled once for all of them.
function(halocline_configure target)
  halocline_set_warnings(${target})
  target_link_libraries(${target} PUBLIC halocline::compiled)
endfunction()

# halocline_add_program(NAME SOURCES file... [LIBRARIES target...])
# It is installed unless it belongs to the tests.
function(halocline_add_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  halocline_configure(${name})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES})
  set(tests_folder "${PROJECT_SOURCE_DIR}/tests")
  cmake_path(IS_PREFIX tests_folder "${CMAKE_CURRENT_SOURCE_DIR}" for_tests)
  if(HALOCLINE_INSTALL AND NOT for_tests)
    install(TARGETS ${name} RUNTIME COMPONENT programs)
  endif()
endfunction()

# Adds every sub-folder that has a CMakeLists.txt.
function(halocline_add_subdirectories)
  file(GLOB lists CONFIGURE_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/*/CMakeLists.txt")
  foreach(list IN LISTS lists)
    cmake_path(GET list PARENT_PATH folder)
    add_subdirectory("${folder}")
  endforeach()
endfunction()
