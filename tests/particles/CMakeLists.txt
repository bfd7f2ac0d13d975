halocline_add_test_program(halocline-test-particles
                           SOURCES job.cpp roles_test.cpp index_halo_test.cpp migration_test.cpp pme_channel_test.cpp)
# The tests move little data, and optimising them would take longer than running them.
target_compile_options(halocline-test-particles PRIVATE -O0)
foreach(ranks 1 2 5)
  halocline_add_test(particles-${ranks} RANKS ${ranks} COMMAND $<TARGET_FILE:halocline-test-particles>)
endforeach()
halocline_add_test(particles-staged RANKS 3 COMMAND $<TARGET_FILE:halocline-test-particles>
                   ENVIRONMENT HALOCLINE_TRANSPORT=staged)

halocline_add_test_program(halocline-test-domains
                           SOURCES job.cpp random_domains_test.cpp particle_halo_test.cpp particle_errors_test.cpp
                                   live_channel_test.cpp spare_room_test.cpp
                           LIBRARIES ${CMAKE_DL_LIBS})
foreach(ranks 1 2 4 5)
  halocline_add_test(domains-${ranks} RANKS ${ranks} COMMAND $<TARGET_FILE:halocline-test-domains>)
endforeach()
halocline_add_test(domains-staged RANKS 3 COMMAND $<TARGET_FILE:halocline-test-domains> "~[long]"
                   ENVIRONMENT HALOCLINE_TRANSPORT=staged)
