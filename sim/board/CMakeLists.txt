# The client is in every build, so that the very program that goes to a board can be tried.
ferrule_library(virtual_kernel SOURCES kernel.cc protocol.cc PUBLIC ferrule_linux)

if(NOT FERRULE_BOARD)
  ferrule_library(virtual_board
    SOURCES files.cc fpga.cc launch.cc virtual_board.cc
    PUBLIC ferrule_virtual_kernel
    PRIVATE ferrule_rtl_sim)

  add_executable(qemu_fpga qemu_fpga.cc)
  target_link_libraries(qemu_fpga PRIVATE ferrule_rtl_sim ferrule_targets ferrule_virtual_board)
  add_dependencies(qemu_fpga rtl_models)
  set_target_properties(qemu_fpga PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
endif()
