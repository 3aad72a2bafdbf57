find_package(OpenSSL REQUIRED)
find_package(Threads REQUIRED)
find_program(FLATC flatc REQUIRED)

set(schema_header ${FERRULE_GENERATED_DIR}/rpc/messages_generated.h)
add_custom_command(OUTPUT ${schema_header}
  COMMAND ${FLATC} --cpp --gen-object-api --reflect-types --scoped-enums
          -o ${FERRULE_GENERATED_DIR}/rpc ${CMAKE_CURRENT_SOURCE_DIR}/messages.fbs
  DEPENDS messages.fbs)

ferrule_library(rpc_client
  SOURCES address.cc channel.cc client.cc key.cc messages.cc sockets.cc tls.cc
          ${schema_header}
  PUBLIC ferrule_bundle_file
  PRIVATE OpenSSL::SSL Threads::Threads)

if(FERRULE_BOARD)
  target_sources(ferrule_rpc_client PRIVATE usb_host_absent.cc)
else()
  find_package(Boost 1.81 CONFIG REQUIRED)
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(libusb REQUIRED IMPORTED_TARGET libusb-1.0)
  target_sources(ferrule_rpc_client PRIVATE usb_host.cc)
  target_link_libraries(ferrule_rpc_client PRIVATE Boost::headers PkgConfig::libusb)
endif()

ferrule_library(rpc_server
  SOURCES bundle_cache.cc connection.cc launcher.cc served_model.cc server.cc usb_function.cc
          usb_gadget.cc worker.cc
  PUBLIC ferrule_rpc_client)
