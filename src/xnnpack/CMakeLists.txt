weft_sources(sources *.cc)
add_library(weft_xnnpack ${sources} $<TARGET_OBJECTS:weft_model_base>)
add_library(weft::xnnpack ALIAS weft_xnnpack)
weft_configure(weft_xnnpack)
weft_export_only(weft_xnnpack xnn_)
# Only the users of this target see xnnpack.h, so it shadows the real one for nobody else.
target_include_directories(weft_xnnpack PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include/weft/xnnpack>)
target_link_libraries(weft_xnnpack PUBLIC weft)
target_compile_options(weft_xnnpack PRIVATE $<$<CONFIG:Release>:-Os>)

if(WEFT_BUILD_TESTS)
  weft_add_test_program(xnnpack weft_xnnpack)
  target_sources(weft_xnnpack_test PRIVATE ${PROJECT_SOURCE_DIR}/test/subgraph/heap_probe.cc)
endif()
