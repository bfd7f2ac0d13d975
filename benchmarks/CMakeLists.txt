find_package(benchmark 1.7 QUIET)
if(NOT benchmark_FOUND OR NOT TARGET halocline-example-common)
  message(WARNING "halocline-bench is not built: it needs Google Benchmark 1.7 or later, CLI11 and nlohmann/json.")
  return()
endif()

set(without_library benchmark_flags.cpp settings.cpp by_hand/halo.cpp by_hand/mpi.cpp by_hand/nccl.cpp
                    by_hand/pme_round_trip.cpp)
set(with_library cases.cpp context.cpp driver.cpp main.cpp trial.cpp workloads/grid_halo.cpp
                 workloads/messages.cpp workloads/pp_pme.cpp workloads/replay.cpp workloads/sum.cpp)
set(kernels by_hand/box_copies.cu test_data.cu)
halocline_add_program(halocline-bench SOURCES ${without_library} ${with_library} ${kernels}
                      LIBRARIES halocline-example-common benchmark::benchmark)
target_include_directories(halocline-bench PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}")
target_compile_definitions(halocline-bench
                           PRIVATE HALOCLINE_BENCHMARK_TAKES_SUFFIXES=$<VERSION_GREATER_EQUAL:${benchmark_VERSION},1.8>)

# Each unit that includes the library compiles all of it again.
set_target_properties(halocline-bench PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
set_source_files_properties(${with_library} PROPERTIES UNITY_GROUP with_library)
set_source_files_properties(${without_library} PROPERTIES UNITY_GROUP without_library)
