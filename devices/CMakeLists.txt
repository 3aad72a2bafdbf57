ferrule_library(devices
  SOURCES board.cc devices.cc served_board.cc
  PUBLIC ferrule_bundle_file
  PRIVATE ferrule_functional ferrule_rpc_client ferrule_targets ferrule_virtual_kernel)
if(NOT FERRULE_BOARD)
  target_link_libraries(ferrule_devices PRIVATE ferrule_rtl_sim)
endif()
