find_package(CLI11 QUIET)
find_package(nlohmann_json QUIET)
find_package(PNG QUIET)
if(NOT CLI11_FOUND OR NOT nlohmann_json_FOUND)
  message(WARNING "CLI11 or nlohmann/json was not found, so the programs that need them are not built.")
  return()
endif()

add_library(halocline-app-common STATIC canvas.cpp claim.cpp command_line.cpp distinct_files.cpp file.cpp guarded_main.cpp
                                            heat_map.cpp host_memory.cpp npy.cpp report.cpp standard_output.cpp termination.cpp)
halocline_configure(halocline-app-common)
target_include_directories(halocline-app-common PUBLIC "${PROJECT_SOURCE_DIR}/apps")
target_link_libraries(halocline-app-common PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json)
target_compile_definitions(halocline-app-common PRIVATE HALOCLINE_HAS_PNG=$<BOOL:${PNG_FOUND}>)
if(PNG_FOUND)
  target_link_libraries(halocline-app-common PRIVATE PNG::PNG)
endif()
# These run once, and optimising them takes longer than all the rest.
set_source_files_properties(command_line.cpp report.cpp PROPERTIES COMPILE_OPTIONS -O0)
