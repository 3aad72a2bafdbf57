# Between the C API's types and the runtime's, for both sides of that boundary.
ferrule_library(c_types SOURCES c_types.cc PUBLIC ferrule_executor)

# Objects rather than an archive, whose symbols --exclude-libs would hide.
add_library(ferrule_c_runtime OBJECT c_runtime.cc c_session.cc)
target_link_libraries(ferrule_c_runtime PUBLIC ferrule_c_types ferrule_devices)
target_compile_definitions(ferrule_c_runtime PRIVATE FERRULE_VERSION="${PROJECT_VERSION}")

# Adds one of the two libraries that users link.
function(ferrule_public_library target file_name)
  set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  add_library(${target} SHARED ${ARGN})
  target_link_libraries(${target} PRIVATE ferrule_c_runtime)
  target_include_directories(${target} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
  target_link_options(${target} PRIVATE
    LINKER:--version-script=${exports},--exclude-libs=ALL,--gc-sections,--as-needed)
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${file_name} SOVERSION ${PROJECT_VERSION_MAJOR} LINK_DEPENDS ${exports})
endfunction()

ferrule_public_library(ferrule_runtime ferrule_runtime)

if(NOT FERRULE_BOARD)
  ferrule_public_library(ferrule_sdk ferrule c_compiler.cc c_graph.cc)
  target_link_libraries(ferrule_sdk PRIVATE ferrule_compile)
endif()
