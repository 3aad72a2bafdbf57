find_package(OpenSSL REQUIRED)
find_package(Threads REQUIRED)
find_program(FLATC flatc REQUIRED)

set(schema ${CMAKE_CURRENT_SOURCE_DIR}/protocol/messages.fbs)
set(schema_header ${FERRULE_GENERATED_DIR}/rpc/protocol/messages_generated.h)
add_custom_command(OUTPUT ${schema_header}
  COMMAND ${FLATC} --cpp --gen-object-api --reflect-types --scoped-enums
          -o ${FERRULE_GENERATED_DIR}/rpc/protocol ${schema}
  DEPENDS ${schema})

# Each end's library has the transports that it uses.
ferrule_library(rpc_client
  SOURCES client/client.cc client/link.cc client/remote_session.cc protocol/channel.cc
          protocol/messages.cc protocol/runs.cc transport/address.cc
          transport/key.cc transport/sockets.cc transport/tls.cc ${schema_header}
  PUBLIC ferrule_bundle_file
  PRIVATE OpenSSL::SSL Threads::Threads)

if(FERRULE_BOARD)
  target_sources(ferrule_rpc_client PRIVATE transport/usb_host_absent.cc)
else()
  find_package(Boost 1.81 CONFIG REQUIRED)
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(libusb REQUIRED IMPORTED_TARGET libusb-1.0)
  target_sources(ferrule_rpc_client PRIVATE transport/usb_host.cc)
  target_link_libraries(ferrule_rpc_client PRIVATE Boost::headers PkgConfig::libusb)
endif()

ferrule_library(rpc_server
  SOURCES server/bundle_cache.cc server/connection.cc server/device_service.cc server/launcher.cc
          server/served_model.cc server/server.cc server/worker.cc
          transport/usb_function.cc transport/usb_gadget.cc
  PUBLIC ferrule_rpc_client)
