if(NOT TARGET MPI::MPI_Fortran OR NOT MPI_Fortran_HAVE_F08_MODULE)
  if(halocline_required STREQUAL "REQUIRED")
    message(FATAL_ERROR "Halocline's Fortran module needs a Fortran 2018 compiler, and an MPI with mpi_f08 for it")
  endif()
  return()
endif()

# It must be the Fortran compiler's, and the other headers beside it must not reach the C compiler.
find_file(HALOCLINE_FORTRAN_BINDING ISO_Fortran_binding.h REQUIRED
          HINTS ${CMAKE_Fortran_IMPLICIT_INCLUDE_DIRECTORIES} ${CMAKE_Fortran_IMPLICIT_LINK_DIRECTORIES}
          PATH_SUFFIXES include)
configure_file("${HALOCLINE_FORTRAN_BINDING}" from-compiler/ISO_Fortran_binding.h COPYONLY)

set(modules "${CMAKE_CURRENT_BINARY_DIR}/modules")
add_library(halocline-fortran SHARED src/copies.c src/describe.c src/halocline.f90 src/halocline_comms.f90
            src/halocline_errors.f90 src/halocline_fields.f90 src/halocline_grids.f90 src/halocline_meshes.f90
            src/halocline_messages.f90 src/halocline_plans.f90)
set_property(SOURCE src/copies.c PROPERTY COMPILE_DEFINITIONS HALOCLINE_GFORTRAN=$<Fortran_COMPILER_ID:GNU>)
add_library(halocline::fortran ALIAS halocline-fortran)
halocline_set_warnings(halocline-fortran)
target_link_libraries(halocline-fortran PRIVATE halocline-c PUBLIC MPI::MPI_Fortran)
target_include_directories(halocline-fortran SYSTEM PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/from-compiler")
target_include_directories(halocline-fortran INTERFACE $<BUILD_INTERFACE:${modules}>
                           $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/halocline/fortran>)
set_target_properties(halocline-fortran PROPERTIES EXPORT_NAME fortran Fortran_MODULE_DIRECTORY "${modules}")
halocline_install_binding(halocline-fortran Fortran halocline-fortran)
if(HALOCLINE_INSTALL)
  install(DIRECTORY "${modules}/" DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}/halocline/fortran" COMPONENT bindings)
endif()
