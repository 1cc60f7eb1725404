# What the program and the Python package share.
weft_sources(sources *.cc)
add_library(weft_client STATIC ${sources})
weft_configure(weft_client)
target_link_libraries(weft_client PUBLIC weft::model PRIVATE weft::fp16)
target_compile_options(weft_client PRIVATE $<$<CONFIG:Release>:-O1>)
