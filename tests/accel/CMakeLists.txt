ferrule_test(streams SOURCES schedule_test.cc stream_test.cc LIBRARIES ferrule_streams)

ferrule_library(agreement
  SOURCES agreement.cc random_graph.cc
  PUBLIC ferrule_compile ferrule_executor ferrule_functional ferrule_rtl_sim GTest::gtest)
add_dependencies(ferrule_agreement rtl_models)

ferrule_test(accel
  SOURCES cycle_test.cc layer_test.cc placement_test.cc random_kinds.cc rows_test.cc
  LIBRARIES ferrule_agreement ferrule_sim_testing)
target_compile_definitions(accel_test PRIVATE FERRULE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

add_executable(agree_on_model agree_on_model.cc)
target_link_libraries(agree_on_model PRIVATE ferrule_agreement)
set_target_properties(agree_on_model PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
