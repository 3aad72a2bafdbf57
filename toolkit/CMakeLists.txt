find_package(nlohmann_json REQUIRED)

# One library, so that its small folders share batches.
ferrule_library(toolkit
  SOURCES figures/figures.cc figures/layer_profile.cc figures/mask.cc figures/measure.cc figures/feed.cc
          figures/frame_estimate.cc
          figures/table.cc figures/timeline.cc loader/module.cc
          report/json.cc report/report.cc
  PUBLIC ferrule_devices ferrule_metrics
  PRIVATE nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
if(FERRULE_BOARD)
  return()
endif()

target_sources(ferrule_toolkit PRIVATE
  report/html.cc report/markup.cc loader/compiler.cc loader/photo_options.cc
  evaluate/compare.cc evaluate/evaluate.cc evaluate/findings.cc evaluate/in_order.cc
  evaluate/layer_errors.cc evaluate/precision.cc evaluate/recompile.cc evaluate/thresholds.cc)
target_compile_definitions(ferrule_toolkit PRIVATE
  FERRULE_COMPILER_MODULE="libferrule.so.${PROJECT_VERSION_MAJOR}")
target_link_libraries(ferrule_toolkit PUBLIC ferrule_settings PRIVATE ferrule_c_types)

# Apart, so that the Python package doesn't need GLib, which is here for Unicode.
find_package(PkgConfig REQUIRED)
pkg_check_modules(glib REQUIRED IMPORTED_TARGET glib-2.0)
ferrule_library(labels
  SOURCES labels/coco.cc labels/csv.cc labels/file_matcher.cc labels/labels.cc labels/text_file.cc
          labels/truth.cc labels/yolo.cc
  PUBLIC ferrule_toolkit
  PRIVATE nlohmann_json::nlohmann_json PkgConfig::glib)
