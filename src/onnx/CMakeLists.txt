function(weft_configure_onnx target)
  weft_configure(${target})
  # None of this code is hot.
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1>)
endfunction()

# The rules, which serve both the reader and the provider.
file(GLOB mapping_sources CONFIGURE_DEPENDS *.cc rules/*.cc)
add_library(weft_onnx_mapping OBJECT ${mapping_sources})
weft_configure_onnx(weft_onnx_mapping)

weft_find_dependency(protozero protozero/pbf_reader.hpp libprotozero-dev HEADER_ONLY)
weft_sources(reader_sources reader/*.cc)
add_library(weft_onnx_reader OBJECT ${reader_sources})
weft_configure_onnx(weft_onnx_reader)
target_link_libraries(weft_onnx_reader PRIVATE weft::protozero)

if(NOT EMSCRIPTEN)
  add_subdirectory(provider)
endif()
