find_package(CLI11 REQUIRED)

# The program links neither the compiler nor libvips, and loads each when a command needs it.
add_executable(ferrule_cli
  data.cc devices_command.cc drawings.cc inspect_command.cc main.cc output_file.cc photos.cc
  program_command.cc progress_display.cc rtl_options.cc run_command.cc selftest_command.cc
  serve_command.cc)
target_link_libraries(ferrule_cli PRIVATE
  ferrule_toolkit ferrule_rpc_server ferrule_selftest ferrule_targets CLI11::CLI11)
target_compile_definitions(ferrule_cli PRIVATE
  FERRULE_VERSION="${PROJECT_VERSION}"
  FERRULE_PHOTO_MODULE="libferrule_photos.so")
set_target_properties(ferrule_cli PROPERTIES OUTPUT_NAME ferrule)

# CLI11 is slow to optimise, and runs for microseconds.
set_source_files_properties(main.cc PROPERTIES COMPILE_OPTIONS -O0)

if(FERRULE_BOARD)
  return()
endif()

target_sources(ferrule_cli PRIVATE
  compile_command.cc eval_command.cc export_command.cc fixed_inputs.cc
  html_command.cc virtual_board_command.cc)
target_link_libraries(ferrule_cli PRIVATE ferrule_generators ferrule_labels ferrule_virtual_board)

find_package(PkgConfig REQUIRED)
pkg_check_modules(vips REQUIRED IMPORTED_TARGET vips-cpp)
add_library(ferrule_photos MODULE photo_library.cc)
target_link_libraries(ferrule_photos PRIVATE ferrule_preprocessing PkgConfig::vips)

# All that the program can load.
add_dependencies(ferrule_cli ferrule_photos ferrule_sdk rtl_models)
