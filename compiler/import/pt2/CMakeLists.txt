find_package(nlohmann_json REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(libzip REQUIRED IMPORTED_TARGET libzip)

ferrule_library(import_pt2
  SOURCES
    ../pt2.cc call.cc guards.cc numbers.cc operators.cc promotion.cc storage.cc symbols.cc
    activations.cc arithmetic.cc arrangement.cc factories.cc indexing.cc layers.cc losses.cc
    recurrent.cc complex.cc fourier.cc quantized.cc
    archive.cc decode.cc reductions.cc spatial.cc strides.cc views.cc
  PUBLIC ferrule_import
  PRIVATE ferrule_ops nlohmann_json::nlohmann_json PkgConfig::libzip)
