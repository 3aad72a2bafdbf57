find_package(Protobuf REQUIRED)
find_file(FERRULE_ONNX_SCHEMA onnx/onnx.proto REQUIRED)

# ONNX's schema under a private package name and for the lite runtime, which has no descriptor pool,
# so that Ferrule can share a process with other users of ONNX.
set(schema ${FERRULE_GENERATED_DIR}/compiler/import/onnx/schema)
file(READ ${FERRULE_ONNX_SCHEMA} text)
string(REGEX REPLACE "option optimize_for[^;]*;" "" text "${text}")
string(REPLACE "package onnx;" "package ferrule.onnx.schema;\noption optimize_for = LITE_RUNTIME;"
  text "${text}")
# Debian's copy predates these fields.
string(REPLACE "message NodeProto {" "message NodeProto {
  optional string overload = 8;
  repeated StringStringEntryProto metadata_props = 9;" text "${text}")
string(REPLACE "message FunctionProto {" "message FunctionProto {
  repeated AttributeProto attribute_proto = 11;
  optional string overload = 13;" text "${text}")
file(GENERATE OUTPUT ${schema}.proto CONTENT "${text}")
add_custom_command(
  OUTPUT ${schema}.pb.cc ${schema}.pb.h
  COMMAND protobuf::protoc -I ${FERRULE_GENERATED_DIR} --cpp_out ${FERRULE_GENERATED_DIR}
          ${schema}.proto
  DEPENDS ${schema}.proto)
set_source_files_properties(${schema}.pb.cc PROPERTIES COMPILE_OPTIONS "-w;-O1")

ferrule_library(import
  SOURCES
    diagnostics.cc inputs.cc
    onnx.cc onnx/call.cc onnx/dataflow.cc onnx/decode.cc onnx/external_data.cc onnx/inputs.cc
    onnx/node_count.cc onnx/operators.cc onnx/support.cc onnx/windows.cc ${schema}.pb.cc
    onnx/arithmetic.cc onnx/layers.cc onnx/movement.cc onnx/shapes.cc onnx/statistics.cc
    onnx/quantized.cc
    onnx/attention.cc onnx/indexing.cc onnx/recurrent.cc onnx/resampling.cc
  PUBLIC ferrule_ir
  PRIVATE ferrule_ops protobuf::libprotobuf-lite)

add_subdirectory(pt2)

add_executable(ferrule_operator_page operator_page.cc)
target_link_libraries(ferrule_operator_page PRIVATE ferrule_import_pt2 ferrule_ops)
set_target_properties(ferrule_operator_page PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
add_custom_target(operator_page
  COMMAND ferrule_operator_page > ${PROJECT_SOURCE_DIR}/docs/operators.md)
