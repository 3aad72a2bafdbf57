include(llvm.cmake)

ferrule_library(host
  SOURCES cpu_model.cc host.cc
          plan/blocks.cc plan/dot.cc plan/formula.cc plan/fuse.cc plan/kernel.cc plan/memory.cc plan/nest.cc
          plan/overflow.cc plan/pack.cc plan/pixels.cc plan/plan.cc plan/tiling.cc plan/traffic.cc
          emit/access.cc emit/approximations.cc emit/builder.cc emit/cycle_count.cc
          emit/dot_sums.cc emit/functions.cc emit/scope.cc
          emit/steps.cc emit/chunks.cc emit/tile.cc emit/toolchain.cc
  PUBLIC ferrule_ir ferrule_executor
  PRIVATE ferrule_llvm ferrule_passes)
