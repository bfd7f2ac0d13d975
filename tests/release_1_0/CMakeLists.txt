# The only file of this folder that may change. See README.md.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.cu)
halocline_add_program(halocline-test-release-1-0 SOURCES ${sources})
target_include_directories(halocline-test-release-1-0 PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}")
# Each source must see only its own header, so there is no unity build, and only standard headers are precompiled.
set_target_properties(halocline-test-release-1-0 PROPERTIES UNITY_BUILD OFF)
foreach(header algorithm array functional memory optional span stdexcept string vector)
  target_precompile_headers(halocline-test-release-1-0 PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:<${header}$<ANGLE-R>>")
endforeach()
target_compile_options(halocline-test-release-1-0 PRIVATE $<IF:$<COMPILE_LANGUAGE:CUDA>,-Xcompiler=-O0,-O0>)

set(program $<TARGET_FILE:halocline-test-release-1-0>)
halocline_add_test(release-1-0.1-rank RANKS 1 COMMAND ${program})
halocline_add_test(release-1-0.4-ranks RANKS 4 COMMAND ${program})
halocline_add_test(release-1-0.own-mpi RANKS 3 COMMAND ${program} --own-mpi)
halocline_add_test(release-1-0.unchanged COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/check-unchanged")

file(STRINGS flags.txt lines REGEX "^halocline-")
foreach(line IN LISTS lines)
  string(REGEX MATCH "^[^ ]+" name "${line}")
  halocline_add_test(release-1-0.flags.${name} COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/check-flags" ${name})
endforeach()
