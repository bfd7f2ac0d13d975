add_library(halocline-step-cases OBJECT update_test.cpp halo_kernel_test.cpp for_each_test.cpp registration_test.cpp
            walls_test.cpp in_place_test.cpp general_test.cpp)
halocline_configure(halocline-step-cases)
target_link_libraries(halocline-step-cases PUBLIC halocline-test-main)
set_target_properties(halocline-step-cases PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_compile_options(halocline-step-cases PRIVATE -O1)

halocline_add_program(halocline-test-step SOURCES kernels.cu LIBRARIES halocline-step-cases halocline-test-main)
foreach(ranks 1 2 4)
  halocline_add_test(step.${ranks}-ranks RANKS ${ranks} COMMAND $<TARGET_FILE:halocline-test-step>)
endforeach()

if(HALOCLINE_HAS_CUDA)
  halocline_add_program(halocline-test-lambdas SOURCES lambdas.cu)
  halocline_add_test(step.lambdas RANKS 2 COMMAND $<TARGET_FILE:halocline-test-lambdas>)
endif()

if(TARGET halocline-wave)
  halocline_add_test(step.wave RANKS 4 COMMAND $<TARGET_FILE:halocline-wave> --cells 67)
endif()

if(NOT TARGET halocline-stand-in OR NOT TARGET halocline-wave)
  halocline_add_test(step.emulated
                     COMMAND sh -c "echo 'skipped: it needs the applications, and CUDA 13 and NCCL for the stand-in' && exit 77")
  return()
endif()
halocline_add_program(halocline-test-step-emulated SOURCES emulated_kernels.cpp
                      LIBRARIES halocline-emulator halocline-step-cases halocline-test-main)
halocline_add_program(halocline-test-wave-emulated SOURCES emulated_wave.cpp
                      LIBRARIES halocline-emulator halocline-app-common)
halocline_add_program(halocline-test-multigrid-emulated SOURCES emulated_multigrid.cpp
                      LIBRARIES halocline-emulator halocline-jacobi-main)
foreach(program step wave multigrid)
  target_include_directories(halocline-test-${program}-emulated BEFORE
                             PRIVATE "${PROJECT_SOURCE_DIR}/tests/stand_in/emulator")
endforeach()
halocline_add_test(step.emulated COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/test_emulated.py"
                   ENVIRONMENT "PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/stand_in")
if(HALOCLINE_PYTHON)
  set(folders stand_in support jacobi)
  list(TRANSFORM folders PREPEND "${PROJECT_SOURCE_DIR}/tests/")
  list(JOIN folders : path)
  halocline_add_test(step.emulated-multigrid ENVIRONMENT "PYTHONPATH=${path}"
                     COMMAND ${HALOCLINE_PYTHON} -B "${CMAKE_CURRENT_SOURCE_DIR}/test_emulated_multigrid.py")
endif()
