weft_find_dependency(stb stb/stb_image.h libstb-dev)
weft_find_dependency(exif libexif/exif-data.h libexif-dev)
weft_find_dependency(minizip minizip/unzip.h libminizip-dev)
weft_find_dependency(utf8proc utf8proc.h libutf8proc-dev)
weft_find_dependency(flatbuffers flatbuffers/flatbuffers.h libflatbuffers-dev HEADER_ONLY)
weft_find_dependency(CLI11 CLI/CLI.hpp libcli11-dev HEADER_ONLY)
weft_find_dependency(nlohmann_json nlohmann/json.hpp nlohmann-json3-dev HEADER_ONLY)

set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
add_custom_command(OUTPUT ${generated}/metadata_generated.h
                   COMMAND ${WEFT_FLATC} --cpp --scoped-enums -o ${generated} ${CMAKE_CURRENT_SOURCE_DIR}/metadata.fbs
                   DEPENDS metadata.fbs VERBATIM)
add_library(weft_metadata_schema INTERFACE ${generated}/metadata_generated.h)
target_include_directories(weft_metadata_schema SYSTEM INTERFACE ${generated})
target_link_libraries(weft_metadata_schema INTERFACE weft::flatbuffers)

# All but main(), so that the tests and the benchmarks can use it.
weft_sources(sources *.cc)
list(FILTER sources EXCLUDE REGEX "/main\\.cc$")
if(BUILD_SHARED_LIBS)
  list(APPEND sources ${weft_system_sources})
endif()
add_library(weft_cli STATIC ${sources})
weft_configure(weft_cli)
target_link_libraries(weft_cli PUBLIC weft_client
                      PRIVATE weft_metadata_schema weft::stb weft::exif weft::minizip weft::utf8proc
                              weft::CLI11 weft::nlohmann_json)
# Nothing here is timed, and the two header libraries take several times as long to compile when optimised.
target_compile_options(weft_cli PRIVATE $<$<CONFIG:Release>:-O1>)
set_source_files_properties(bench.cc command_line.cc PROPERTIES COMPILE_OPTIONS ${gnu}-O0 SKIP_UNITY_BUILD_INCLUSION ON)

# This code takes arguments and paths in UTF-8, which Windows gives only to a program that has the resource.
if(WIN32)
  target_sources(weft_cli INTERFACE utf8.rc)
endif()

add_executable(weft_program main.cc)
weft_configure(weft_program)
set_target_properties(weft_program PROPERTIES OUTPUT_NAME weft)
target_link_libraries(weft_program PRIVATE weft_cli)

if(WEFT_BUILD_TESTS)
  weft_add_test_program(cli weft_cli weft_tflite_schema weft_metadata_schema weft::minizip weft::nlohmann_json)
  target_sources(weft_cli_test PRIVATE ${PROJECT_SOURCE_DIR}/test/tflite/model_builder.cc)
  target_compile_definitions(weft_cli_test PRIVATE WEFT_TEST_IMAGES="${PROJECT_SOURCE_DIR}/test/cli/images")
endif()
