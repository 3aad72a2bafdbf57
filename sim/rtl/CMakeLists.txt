ferrule_library(rtl_sim
  SOURCES axi_memory.cc axi_port.cc core.cc model.cc platform.cc rtl.cc tracer.cc wave_file.cc
  PUBLIC ferrule_driver
  PRIVATE ferrule_digest ferrule_generators ${CMAKE_DL_LIBS})

# What model.cc builds a plugin from, besides the RTL.
ferrule_data(build_model.sh plugin.cc plugin.map plugin_abi.h plugin_print.h probe.vlt verilate.sh)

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

# add_model(NAME PRESET LIBRARY_FOLDER [VERILATOR_OPTION...])
function(add_model name preset library_folder)
  ferrule_rtl(${preset})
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

# The plugins for the default target and the demo's are built here, so that they need no tools where
# they are used.
add_custom_target(rtl_models)
foreach(preset pynq-z2 pynq-z2-plus)
  add_model(rtl_model_${preset} ${preset} ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
  add_dependencies(rtl_models rtl_model_${preset})
  install(TARGETS rtl_model_${preset} DESTINATION lib/ferrule)
endforeach()

# For tools/coverage.py.
add_custom_target(rtl_counting_models)
set_source_files_properties(${verilator_include}/verilated_cov.cpp PROPERTIES COMPILE_OPTIONS -w)
foreach(preset pynq-z2 pynq-z2-plus kv260-plus)
  set(model rtl_counting_model_${preset})
  add_model(${model} ${preset} ${PROJECT_BINARY_DIR}/coverage/lib --coverage-line)
  target_sources(${model} PRIVATE ${verilator_include}/verilated_cov.cpp)
  target_compile_definitions(${model} PRIVATE VM_COVERAGE=1)
  set_target_properties(${model} PROPERTIES EXCLUDE_FROM_ALL ON EXPORT_COMPILE_COMMANDS OFF)
  add_dependencies(rtl_counting_models ${model})
endforeach()
