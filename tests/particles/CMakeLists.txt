halocline_add_test_program(halocline-test-particles
                           SOURCES job.cpp roles_test.cpp index_halo_test.cpp migration_test.cpp pme_channel_test.cpp)
# The tests move little data, and optimising them would take longer than running them.
target_compile_options(halocline-test-particles PRIVATE -O0)
foreach(ranks 1 2 5)
  halocline_add_test(particles-${ranks} RANKS ${ranks} COMMAND $<TARGET_FILE:halocline-test-particles>)
endforeach()
halocline_add_test(particles-staged RANKS 3 COMMAND $<TARGET_FILE:halocline-test-particles>
                   ENVIRONMENT HALOCLINE_TRANSPORT=staged)
