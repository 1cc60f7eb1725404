# The library behind weft_model.h, with every reader that is being built.
add_library(weft_formats open.cc)
add_library(weft::model ALIAS weft_formats)
weft_configure(weft_formats)
weft_export_only(weft_formats weft_)
target_link_libraries(weft_formats PUBLIC weft PRIVATE weft_model_base)

foreach(format tflite onnx)
  if(TARGET weft_${format}_reader)
    string(TOUPPER ${format} name)
    target_compile_definitions(weft_formats PRIVATE WEFT_READS_${name})
    target_sources(weft_formats PRIVATE $<TARGET_OBJECTS:weft_${format}_reader> $<TARGET_OBJECTS:weft_${format}_mapping>)
  endif()
endforeach()
