# The header-only target.
set(halocline_scope GLOBAL)
include("${CMAKE_CURRENT_LIST_DIR}/Dependencies.cmake")

add_library(halocline INTERFACE)
add_library(halocline::halocline ALIAS halocline)
target_include_directories(halocline INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(halocline INTERFACE cxx_std_20)
target_link_libraries(halocline INTERFACE halocline::dependencies)
halocline_add_compiled("${PROJECT_SOURCE_DIR}/include")
