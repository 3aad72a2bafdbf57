ferrule_library(linux
  SOURCES bitstream.cc board.cc chip.cc dma.cc dma_heap.cc fpga_manager.cc kernel.cc
          ownership.cc platform.cc prerequisites.cc udmabuf.cc uio.cc zocl.cc
  PUBLIC ferrule_driver
  PRIVATE ferrule_targets)
