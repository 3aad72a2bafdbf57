find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(Threads REQUIRED)
find_program(FLATC flatc REQUIRED)

ferrule_library(digest SOURCES digest.cc PUBLIC ferrule_base PRIVATE OpenSSL::Crypto)

ferrule_library(tensor SOURCES array.cc npy.cc tensor.cc PUBLIC ferrule_base)

# Apart, for the module that decodes photos.
ferrule_library(preprocessing SOURCES vision/preprocessing.cc PUBLIC ferrule_base)

# GCC vectorises these loops over pixels and scores only at -O3.
ferrule_library(vision
  SOURCES vision/detection.cc vision/frame.cc vision/heads.cc vision/image_input.cc vision/scores.cc
  PUBLIC ferrule_metrics ferrule_ports ferrule_preprocessing)
target_compile_options(ferrule_vision PRIVATE $<$<CXX_COMPILER_ID:GNU>:-O3>)

ferrule_library(ports SOURCES ports.cc PUBLIC ferrule_isa ferrule_tensor)

ferrule_library(executor
  SOURCES batch.cc bundle.cc cpu.cc executor.cc host_library.cc host_runner.cc in_place.cc
          job_runner.cc listing.cc run_queue.cc samples.cc shared_aperture.cc states.cc
          thread_pool.cc
  PUBLIC ferrule_vision
  PRIVATE Threads::Threads ${CMAKE_DL_LIBS})

set(schema_header ${FERRULE_GENERATED_DIR}/runtime/bundle_generated.h)
add_custom_command(OUTPUT ${schema_header}
  COMMAND ${FLATC} --cpp -o ${FERRULE_GENERATED_DIR}/runtime ${CMAKE_CURRENT_SOURCE_DIR}/bundle.fbs
  DEPENDS bundle.fbs)
ferrule_library(bundle_file
  SOURCES bundle_file.cc bundle_payload.cc mapped_file.cc ${schema_header}
  PUBLIC ferrule_digest ferrule_executor)

add_subdirectory(metrics)
