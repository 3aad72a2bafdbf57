# The programs that the Python tests in this folder drive.
add_executable(model_server model_server.cc)
target_link_libraries(model_server PRIVATE ferrule_sdk ferrule_import_tflite ferrule_passes)
add_executable(pool_graph pool_graph.cc)
target_link_libraries(pool_graph PRIVATE ferrule_ops)
set_target_properties(model_server pool_graph PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
