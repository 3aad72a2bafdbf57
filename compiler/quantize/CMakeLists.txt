find_package(nlohmann_json REQUIRED)

ferrule_library(quantize
  SOURCES adopt.cc calibrate.cc camera.cc channels.cc elementwise.cc equalize.cc finite.cc
          goal.cc histogram.cc host_run.cc
          kept_tensors.cc layer.cc lower.cc plan.cc prepare.cc quantize.cc
          ranges_file.cc roles.cc scales.cc weights.cc
  PUBLIC ferrule_ir
  PRIVATE ferrule_executor ferrule_host ferrule_ops ferrule_passes nlohmann_json::nlohmann_json)
