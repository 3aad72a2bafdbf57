ferrule_test(api
  SOURCES c_api_test.cc c_client.c report_test.cc truth_test.cc
  LIBRARIES ferrule_example_bundle ferrule_labels ferrule_runtime ferrule_targets)
add_dependencies(api_test rtl_models)
set_target_properties(api_test PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)

add_executable(compile_and_run compile_and_run.c)
target_link_libraries(compile_and_run PRIVATE ferrule_options ferrule_sdk)
set_target_properties(compile_and_run PROPERTIES
  C_STANDARD 99 C_EXTENSIONS OFF RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

ferrule_test(cpp_api SOURCES cpp_api_test.cc LIBRARIES ferrule_options ferrule_sdk)
add_dependencies(cpp_api_test rtl_models)
