find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(Threads REQUIRED)
find_program(FLATC flatc REQUIRED)

ferrule_library(digest SOURCES digest.cc PUBLIC ferrule_base PRIVATE OpenSSL::Crypto)

ferrule_library(tensor SOURCES array.cc npy.cc tensor.cc PUBLIC ferrule_base)

ferrule_library(executor
  SOURCES batch.cc bundle.cc cpu.cc executor.cc host_library.cc host_runner.cc job_runner.cc
          listing.cc ports.cc samples.cc shared_aperture.cc states.cc thread_pool.cc
  PUBLIC ferrule_isa ferrule_tensor
  PRIVATE Threads::Threads ${CMAKE_DL_LIBS})

set(schema_header ${FERRULE_GENERATED_DIR}/runtime/bundle_generated.h)
add_custom_command(OUTPUT ${schema_header}
  COMMAND ${FLATC} --cpp -o ${FERRULE_GENERATED_DIR}/runtime ${CMAKE_CURRENT_SOURCE_DIR}/bundle.fbs
  DEPENDS bundle.fbs)
ferrule_library(bundle_file
  SOURCES bundle_file.cc bundle_payload.cc mapped_file.cc ${schema_header}
  PUBLIC ferrule_digest ferrule_executor)

add_subdirectory(metrics)
