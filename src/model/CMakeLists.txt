# What all formats share. It is linked into each reader and plug-in, and uses the core through its public headers.
weft_find_dependency(xxhash xxhash.h libxxhash-dev HEADER_ONLY)
weft_sources(model_sources *.cc)
if(BUILD_SHARED_LIBS)
  list(APPEND model_sources ${weft_system_sources}) # A shared core hides its own.
endif()
add_library(weft_model_base STATIC ${model_sources})
weft_configure(weft_model_base)
target_link_libraries(weft_model_base PUBLIC weft PRIVATE $<BUILD_INTERFACE:weft::xxhash>)
target_compile_options(weft_model_base PRIVATE $<$<CONFIG:Release>:-O1>)

if(WEFT_BUILD_TESTS)
  weft_add_test_program(model weft_model_base)
  target_sources(weft_model_test PRIVATE ${PROJECT_SOURCE_DIR}/test/subgraph/heap_probe.cc)
endif()
