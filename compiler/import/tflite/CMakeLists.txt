find_program(FLATC flatc REQUIRED)

set(folder ${FERRULE_GENERATED_DIR}/compiler/import/tflite)
add_custom_command(OUTPUT ${folder}/schema_generated.h
  COMMAND ${FLATC} --cpp --scoped-enums -o ${folder} ${CMAKE_CURRENT_SOURCE_DIR}/schema.fbs
  DEPENDS schema.fbs)

ferrule_library(import_tflite
  SOURCES
    ../tflite.cc call.cc file.cc operators.cc sparse.cc variables.cc control.cc detection.cc
    arithmetic.cc indexing.cc layers.cc movement.cc recurrent.cc ${folder}/schema_generated.h
  PUBLIC ferrule_import
  PRIVATE ferrule_ops)
# Without its own locale FlatBuffers is headers alone, and nothing here has it read numbers from text.
target_compile_definitions(ferrule_import_tflite PRIVATE FLATBUFFERS_LOCALE_INDEPENDENT=0)
