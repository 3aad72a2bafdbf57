set(simulators ferrule_functional ferrule_rtl_sim ferrule_sim_testing ferrule_targets)

ferrule_test(rtl SOURCES control_test.cc pair_timing_test.cc recovery_test.cc timing_test.cc
  LIBRARIES ${simulators})
add_dependencies(rtl_test rtl_models)

add_executable(rtl_soak soak.cc)
target_link_libraries(rtl_soak PRIVATE ${simulators})
add_dependencies(rtl_soak rtl_models)

find_package(nlohmann_json REQUIRED)
add_executable(dump_job dump_job.cc)
target_compile_options(dump_job PRIVATE -O0)
target_link_libraries(dump_job PRIVATE
  ferrule_bundle_file ferrule_functional ferrule_sim_testing nlohmann_json::nlohmann_json)

set_target_properties(rtl_soak dump_job PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

add_custom_target(rtl_coverage DEPENDS rtl_counting_models rtl_test sim_test)
