add_subdirectory(settings)
add_subdirectory(ir)
add_subdirectory(ops)
add_subdirectory(import)
add_subdirectory(passes)
add_subdirectory(host)
add_subdirectory(quantize)
add_subdirectory(accel)
add_subdirectory(place)
add_subdirectory(check)

ferrule_library(compile
  SOURCES compile.cc dump.cc generate.cc handwritten.cc options.cc states.cc
  PUBLIC ferrule_check ferrule_host ferrule_import_pt2 ferrule_import_tflite ferrule_passes ferrule_place
         ferrule_quantize ferrule_settings ferrule_targets)
