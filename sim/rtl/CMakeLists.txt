ferrule_library(rtl_sim
  SOURCES axi_memory.cc core.cc model.cc platform.cc rtl.cc tracer.cc wave_file.cc
  PUBLIC ferrule_driver
  PRIVATE ferrule_digest ferrule_generators ${CMAKE_DL_LIBS})

# What model.cc builds a plugin from, besides the RTL.
ferrule_data(build_model.sh plugin.cc plugin.map plugin_abi.h plugin_print.h probe.vlt verilate.sh)

# The default target's plugin is built here, so that it needs no tools where it is used.
set(preset pynq-z2)
set(model rtl_model_${preset})
ferrule_rtl(${preset})

find_program(VERILATOR verilator REQUIRED)
execute_process(COMMAND ${VERILATOR} --getenv VERILATOR_ROOT
  OUTPUT_VARIABLE verilator_root OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
set(verilator_include ${verilator_root}/include)

# For the code that Verilator ships or writes, which isn't ours to check.
set(foreign -w -fno-sanitize=all)

add_library(verilator_runtime OBJECT
  ${verilator_include}/verilated.cpp ${verilator_include}/verilated_threads.cpp)
target_include_directories(verilator_runtime SYSTEM PUBLIC
  ${verilator_include} ${verilator_include}/vltstd)
target_compile_options(verilator_runtime
  PUBLIC "SHELL:-include ${CMAKE_CURRENT_SOURCE_DIR}/plugin_print.h"
  PRIVATE ${foreign})
set_target_properties(verilator_runtime PROPERTIES EXPORT_COMPILE_COMMANDS OFF UNITY_BUILD OFF)

# add_model(NAME LIBRARY_FOLDER [VERILATOR_OPTION...])
function(add_model name library_folder)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/verilated/${name})
  add_custom_command(OUTPUT ${folder}/fast.cc ${folder}/slow.cc ${folder}/Vferrule_core.h
    COMMAND sh ${CMAKE_CURRENT_SOURCE_DIR}/verilate.sh ${rtl_file_list} ${folder} ${ARGN}
    DEPENDS probe.vlt verilate.sh ${rtl_target} ${rtl_sources}
    COMMENT "Verilating ${name}" VERBATIM)
  set_source_files_properties(${folder}/fast.cc PROPERTIES COMPILE_OPTIONS "${foreign};-O3")
  set_source_files_properties(${folder}/slow.cc PROPERTIES COMPILE_OPTIONS "${foreign};-O0")

  add_library(${name} MODULE plugin.cc ${folder}/fast.cc ${folder}/slow.cc)
  target_include_directories(${name} SYSTEM PRIVATE ${folder})
  target_link_libraries(${name} PRIVATE ferrule_options verilator_runtime)
  target_link_options(${name} PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/plugin.map)
  set_target_properties(${name} PROPERTIES PREFIX "" OUTPUT_NAME rtl-${preset}
    LIBRARY_OUTPUT_DIRECTORY ${library_folder}/ferrule)
endfunction()

add_model(${model} ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
install(TARGETS ${model} DESTINATION lib/ferrule)

# For tools/coverage.py.
add_model(rtl_model_counting ${PROJECT_BINARY_DIR}/coverage/lib --coverage-line)
target_sources(rtl_model_counting PRIVATE ${verilator_include}/verilated_cov.cpp)
set_source_files_properties(${verilator_include}/verilated_cov.cpp PROPERTIES COMPILE_OPTIONS -w)
target_compile_definitions(rtl_model_counting PRIVATE VM_COVERAGE=1)
set_target_properties(rtl_model_counting PROPERTIES EXCLUDE_FROM_ALL ON EXPORT_COMPILE_COMMANDS OFF)
