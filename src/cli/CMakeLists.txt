weft_find_dependency(stb stb/stb_image.h libstb-dev)
weft_find_dependency(CLI11 CLI/CLI.hpp libcli11-dev HEADER_ONLY)
weft_find_dependency(nlohmann_json nlohmann/json.hpp nlohmann-json3-dev HEADER_ONLY)

# All but main(), so that the tests and the benchmarks can use it.
weft_sources(sources *.cc)
list(FILTER sources EXCLUDE REGEX "/main\\.cc$")
add_library(weft_cli STATIC ${sources})
weft_configure(weft_cli)
target_link_libraries(weft_cli PUBLIC weft::tflite weft::weft PRIVATE weft::fp16 weft::stb weft::CLI11 weft::nlohmann_json)
# Nothing here is timed, and the two header libraries take several times as long to compile when optimised.
target_compile_options(weft_cli PRIVATE $<$<CONFIG:Release>:-O1>)
set_source_files_properties(bench.cc command_line.cc PROPERTIES COMPILE_OPTIONS -O0 SKIP_UNITY_BUILD_INCLUSION ON)

add_executable(weft_program main.cc)
weft_configure(weft_program)
set_target_properties(weft_program PROPERTIES OUTPUT_NAME weft)
target_link_libraries(weft_program PRIVATE weft_cli)

if(WEFT_BUILD_TESTS)
  weft_add_test_program(cli weft_cli weft_tflite_schema weft::nlohmann_json)
  target_sources(weft_cli_test PRIVATE ${PROJECT_SOURCE_DIR}/test/tflite/model_builder.cc)
  target_compile_definitions(weft_cli_test PRIVATE WEFT_TEST_IMAGES="${PROJECT_SOURCE_DIR}/test/cli/images")
endif()
