# Only the headers of FlatBuffers are used. Its compiler runs on the build machine, also when cross-compiling.
weft_find_dependency(flatbuffers flatbuffers/flatbuffers.h libflatbuffers-dev HEADER_ONLY)
if(TARGET flatc AND NOT CMAKE_CROSSCOMPILING)
  set(WEFT_FLATC flatc)
  set(WEFT_FLATC flatc PARENT_SCOPE) # The program has a schema too.
else()
  find_program(WEFT_FLATC flatc NO_CMAKE_FIND_ROOT_PATH)
endif()
if(NOT WEFT_FLATC)
  message(FATAL_ERROR "Weft's TFLite reader needs flatc. On Debian and Ubuntu it is the package flatbuffers-compiler.")
endif()

set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
foreach(schema schema container)
  add_custom_command(OUTPUT ${generated}/${schema}_generated.h
                     COMMAND ${WEFT_FLATC} --cpp --scoped-enums -o ${generated} ${CMAKE_CURRENT_SOURCE_DIR}/${schema}.fbs
                     DEPENDS ${schema}.fbs VERBATIM)
endforeach()
add_library(weft_tflite_schema INTERFACE ${generated}/schema_generated.h ${generated}/container_generated.h)
# Otherwise FlexBuffers needs a part of FlatBuffers that is not in its headers.
target_compile_definitions(weft_tflite_schema INTERFACE FLATBUFFERS_LOCALE_INDEPENDENT=0)
target_include_directories(weft_tflite_schema SYSTEM INTERFACE ${generated})
target_link_libraries(weft_tflite_schema INTERFACE weft::flatbuffers)

function(weft_configure_tflite target)
  weft_configure(${target})
  target_link_libraries(${target} PRIVATE $<BUILD_INTERFACE:weft_tflite_schema>)
  # None of this code is hot.
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1>)
endfunction()

weft_sources(mapping_sources mapping/*.cc)
add_library(weft_tflite_mapping OBJECT ${mapping_sources})
weft_configure_tflite(weft_tflite_mapping)

weft_sources(reader_sources reader/*.cc)
add_library(weft_tflite_reader OBJECT ${reader_sources})
weft_configure_tflite(weft_tflite_reader)

weft_sources(api_sources api/*.cc)
add_library(weft_tflite ${api_sources} $<TARGET_OBJECTS:weft_tflite_reader> $<TARGET_OBJECTS:weft_tflite_mapping>
                        $<TARGET_OBJECTS:weft_model_base>)
add_library(weft::tflite ALIAS weft_tflite)
weft_configure_tflite(weft_tflite)
target_link_libraries(weft_tflite PUBLIC weft)
weft_export_only(weft_tflite weft_tflite_)

if(NOT EMSCRIPTEN)
  weft_sources(delegate_sources delegate/*.cc)
  add_library(weft_litert MODULE ${delegate_sources} $<TARGET_OBJECTS:weft_tflite_mapping>)
  weft_configure_tflite(weft_litert)
  target_link_libraries(weft_litert PRIVATE weft_model_base)
  weft_export_listed(weft_litert ${CMAKE_CURRENT_SOURCE_DIR}/delegate/exports.map)
endif()

if(WEFT_BUILD_TESTS)
  weft_add_test_program(tflite weft_tflite weft_tflite_schema)
  target_sources(weft_tflite_test PRIVATE ${PROJECT_SOURCE_DIR}/test/subgraph/heap_probe.cc)
endif()
