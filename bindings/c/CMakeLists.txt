# The Python module holds these too, so that a wheel is one file.
add_library(halocline-c-objects OBJECT src/arrays.cpp src/grid.cpp src/grid_plans.cpp src/mesh.cpp src/messages.cpp
                                       src/plan.cpp src/runtime.cpp)
halocline_configure(halocline-c-objects)
target_include_directories(halocline-c-objects PUBLIC include)
target_compile_options(halocline-c-objects PRIVATE $<$<CONFIG:Release>:-O2>)
set_target_properties(halocline-c-objects PROPERTIES POSITION_INDEPENDENT_CODE ON UNITY_BUILD ON)

if(NOT "C" IN_LIST halocline_mpi_languages)
  return()
endif()

add_library(halocline-c SHARED)
add_library(halocline::c ALIAS halocline-c)
# A project in Fortran alone imports this target too, and has no MPI for C.
target_link_libraries(halocline-c PRIVATE halocline-c-objects INTERFACE $<TARGET_NAME_IF_EXISTS:MPI::MPI_C>)
target_include_directories(halocline-c INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
                                                 $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
set_target_properties(halocline-c PROPERTIES OUTPUT_NAME halocline EXPORT_NAME c)
halocline_limit_exports(halocline-c)
halocline_install_binding(halocline-c C halocline)
if(HALOCLINE_INSTALL)
  install(FILES include/halocline.h TYPE INCLUDE COMPONENT bindings)
endif()
