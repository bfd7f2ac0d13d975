if(NOT HALOCLINE_PYTHON)
  return()
endif()
halocline_add_test(docs.links COMMAND "${HALOCLINE_PYTHON}" -B "${CMAKE_CURRENT_SOURCE_DIR}/links.py")
if(HALOCLINE_BUILD_PROGRAMS)
  halocline_add_test(docs.outputs COMMAND "${HALOCLINE_PYTHON}" -B "${CMAKE_CURRENT_SOURCE_DIR}/outputs.py")
endif()

file(GLOB pages CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/docs/*.md" "${PROJECT_SOURCE_DIR}/README.md"
     "${PROJECT_SOURCE_DIR}/apps/*/README.md" "${PROJECT_SOURCE_DIR}/benchmarks/README.md")
file(GLOB excerpted "${PROJECT_SOURCE_DIR}/examples/*/*.cu" "${PROJECT_SOURCE_DIR}/apps/wave/*.cu"
                    "${PROJECT_SOURCE_DIR}/examples/*/heat.*")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${pages} ${excerpted} extract.py)
execute_process(COMMAND "${HALOCLINE_PYTHON}" "${CMAKE_CURRENT_SOURCE_DIR}/extract.py" "${PROJECT_SOURCE_DIR}"
                        "${CMAKE_CURRENT_BINARY_DIR}" ${pages} RESULT_VARIABLE status ERROR_VARIABLE problem)
if(NOT status EQUAL 0)
  add_test(NAME docs.snippets COMMAND sh -c "echo \"$0\"; exit 1" "${problem}")
  return()
endif()

add_library(halocline-doc-snippets OBJECT EXCLUDE_FROM_ALL snippets.cpp readme.cpp)
if(HALOCLINE_HAS_CUDA)
  # nvcc refuses some lambdas that g++ takes.
  set_source_files_properties(snippets.cpp readme.cpp PROPERTIES LANGUAGE CUDA)
endif()
halocline_configure(halocline-doc-snippets)
target_link_libraries(halocline-doc-snippets PRIVATE $<TARGET_NAME_IF_EXISTS:halocline::fft>)
target_include_directories(halocline-doc-snippets SYSTEM PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
target_compile_options(halocline-doc-snippets PRIVATE -O0)
add_test(NAME docs.snippets COMMAND "${CMAKE_COMMAND}" --build "${PROJECT_BINARY_DIR}" --target halocline-doc-snippets)
set_tests_properties(docs.snippets PROPERTIES RUN_SERIAL ON)
