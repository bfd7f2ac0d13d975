halocline_add_test_program(
  halocline-library-tests SOURCES halo_test.cpp geometry_test.cpp transfer_test.cpp collective_test.cpp
  communicator_test.cpp choice_test.cpp setup_error_test.cpp stress_test.cpp stress_kernels.cu
  tiling_test.cpp memory_test.cpp extremes_test.cpp lifetime_test.cpp nodes_test.cpp own_transport.cpp node_tiles_test.cpp
  host_copy_test.cpp core_test.cpp containers_test.cpp parcels_test.cpp)
set(program $<TARGET_FILE:halocline-library-tests>)

halocline_add_test(library.local RANKS 1 COMMAND ${program} "[local]")
foreach(ranks 1 2 3 4)
  halocline_add_test(library.${ranks}-ranks RANKS ${ranks} COMMAND ${program} "~[local]~[huge]~[long]"
                     ENVIRONMENT HALOCLINE_TEST_TRANSPORTS=mpi,staged)
endforeach()
halocline_add_test(library.long RANKS 2 COMMAND ${program} "[long]" ENVIRONMENT HALOCLINE_TEST_TRANSPORTS=mpi)
halocline_add_test(library.own-transport RANKS 4 COMMAND ${program} "[halo],[large],[transfer]"
                   ENVIRONMENT HALOCLINE_TEST_OWN_TRANSPORT=1)
halocline_add_test(library.huge RANKS 2 COMMAND ${program} "[huge]" ENVIRONMENT HALOCLINE_TEST_TRANSPORTS=mpi,staged)
# These report themselves as skipped where the transport cannot run.
foreach(transport nccl peer proxy nccl-device)
  halocline_add_test(library.${transport} RANKS 2 COMMAND ${program} "[collective],Random grids*,Messages of any*"
                     ENVIRONMENT HALOCLINE_TEST_TRANSPORTS=${transport})
endforeach()

foreach(mistake RANGE 15)
  add_test(NAME library.compile.mistake-${mistake}
           COMMAND ${CMAKE_CXX_COMPILER} -std=c++20 -fsyntax-only -DMISTAKE=${mistake} -DHALOCLINE_HAS_CUDA=0 -DHALOCLINE_COMPILED
                   "-I${PROJECT_SOURCE_DIR}/include" "$<$<BOOL:${MPI_CXX_INCLUDE_DIRS}>:-I$<JOIN:${MPI_CXX_INCLUDE_DIRS},;-I>>"
                   "${CMAKE_CURRENT_SOURCE_DIR}/must_not_compile/mistakes.cpp" COMMAND_EXPAND_LISTS)
  if(mistake GREATER 8)
    set_tests_properties(library.compile.mistake-${mistake} PROPERTIES PASS_REGULAR_EXPRESSION
                         "assertion failed: (the function of )?update")
  elseif(mistake)
    set_tests_properties(library.compile.mistake-${mistake} PROPERTIES PASS_REGULAR_EXPRESSION
                         "constraints not satisfied|use of deleted function|no known conversion for argument 2")
  endif()
endforeach()

halocline_add_program(halocline-test-own-mpi SOURCES own_mpi_test.cpp LIBRARIES Catch2::Catch2)
target_compile_options(halocline-test-own-mpi PRIVATE -O0)
halocline_add_test(library.own-mpi RANKS 3 COMMAND $<TARGET_FILE:halocline-test-own-mpi>)

if(HALOCLINE_HAS_CUDA)
  halocline_add_program(halocline-test-foreign-views SOURCES foreign_views.cu)
  halocline_add_test(library.thrust-and-mdspan RANKS 2 COMMAND $<TARGET_FILE:halocline-test-foreign-views>)
endif()
