if(NOT TARGET halocline-app-common)
  return()
endif()
find_package(nlohmann_json REQUIRED)

# All that can be tested without a cluster. It runs once, so optimising it would only slow the build.
add_library(halocline-doctor-parts STATIC findings.cpp host.cpp report_json.cpp report_text.cpp)
halocline_configure(halocline-doctor-parts)
target_compile_options(halocline-doctor-parts PRIVATE -O0)
target_include_directories(halocline-doctor-parts PUBLIC "${PROJECT_SOURCE_DIR}/apps")
target_link_libraries(halocline-doctor-parts PRIVATE nlohmann_json::nlohmann_json)

halocline_add_program(halocline-doctor SOURCES main.cpp LIBRARIES halocline-doctor-parts halocline-app-common)
target_compile_options(halocline-doctor PRIVATE -O1)
