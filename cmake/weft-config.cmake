# find_package(weft) defines weft::weft, weft::model, weft::xnnpack and, if it was built, weft::tflite.
set(WEFT_FETCH OFF)
include(${CMAKE_CURRENT_LIST_DIR}/dependencies.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/weft-targets.cmake)
