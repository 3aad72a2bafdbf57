ferrule_test(api
  SOURCES c_api_test.cc c_client.c report_test.cc truth_test.cc
  LIBRARIES ferrule_example_bundle ferrule_labels ferrule_runtime ferrule_targets)
add_dependencies(api_test rtl_models)
set_target_properties(api_test PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)

foreach(program compile_and_run run_frame)
  add_executable(${program} ${program}.c)
  set_target_properties(${program} PROPERTIES
    C_STANDARD 99 C_EXTENSIONS OFF RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
endforeach()
target_link_libraries(compile_and_run PRIVATE ferrule_options ferrule_sdk)
target_link_libraries(run_frame PRIVATE ferrule_options ferrule_runtime)

ferrule_test(cpp_api SOURCES cpp_api_test.cc LIBRARIES ferrule_options ferrule_sdk)
add_dependencies(cpp_api_test rtl_models)
