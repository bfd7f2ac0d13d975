halocline_add_test_program(halocline-test-grids SOURCES ghosts_test.cpp redistribution_test.cpp boxes_test.cpp
                           meshes_test.cpp invariance_test.cpp stencil_boxes_test.cpp plan_saving_test.cpp
                           refusals_test.cpp growth_test.cpp passages_test.cpp push_test.cpp sparse_test.cpp)
set(program $<TARGET_FILE:halocline-test-grids>)
foreach(ranks 1 3 4)
  halocline_add_test(grids.${ranks}-ranks RANKS ${ranks} COMMAND ${program} "~[growth]"
                     ENVIRONMENT HALOCLINE_TEST_TRANSPORTS=mpi,staged)
endforeach()
halocline_add_test(grids.growth RANKS 1 COMMAND ${program} "[growth]")
