find_package(Protobuf REQUIRED)
include(${PROJECT_SOURCE_DIR}/cmake/onnx-schema.cmake)
set(schema ${FERRULE_GENERATED_DIR}/compiler/import/onnx/schema)
ferrule_onnx_schema(${schema})

ferrule_library(import
  SOURCES
    diagnostics.cc display_names.cc foreign_formats.cc inputs.cc
    onnx.cc onnx/call.cc onnx/dataflow.cc onnx/decode.cc onnx/external_data.cc onnx/inputs.cc
    onnx/node_count.cc onnx/operators.cc onnx/support.cc onnx/windows.cc ${schema}.pb.cc
    onnx/arithmetic.cc onnx/layers.cc onnx/movement.cc onnx/shapes.cc onnx/statistics.cc
    onnx/control.cc onnx/node_names.cc onnx/quantized.cc onnx/audio.cc onnx/fused.cc
    onnx/fused_attention.cc
    onnx/attention.cc onnx/indexing.cc onnx/recurrent.cc onnx/resampling.cc
  PUBLIC ferrule_ir
  PRIVATE ferrule_ops protobuf::libprotobuf-lite)

add_subdirectory(pt2)
add_subdirectory(tflite)

add_executable(ferrule_operator_page operator_page.cc)
target_link_libraries(ferrule_operator_page PRIVATE ferrule_import_pt2 ferrule_import_tflite ferrule_ops)
set_target_properties(ferrule_operator_page PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
add_custom_target(operator_page
  COMMAND ferrule_operator_page > ${PROJECT_SOURCE_DIR}/docs/operators.md)
