# Test code is compiled lightly, since building it takes far longer than running it.
function(weft_configure_test target)
  weft_configure(${target})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/test)
  target_compile_options(${target} PRIVATE -O0)
  target_link_libraries(${target} PRIVATE weft weft::fp16 GTest::gtest)
endfunction()

# The naive reference, and the harness that compares with it.
weft_sources(support_sources support/*.cc reference/*.cc)
add_library(weft_test_support OBJECT ${support_sources})
weft_configure_test(weft_test_support)
set_source_files_properties(support/guarded_buffer.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON) # It has windows.h.
target_compile_options(weft_test_support PRIVATE -O1)

# One GoogleTest program, weft_NAME_test, from all files in the folder NAME. Further arguments are libraries.
function(weft_add_test_program name)
  weft_sources(sources ${PROJECT_SOURCE_DIR}/test/${name}/*.cc ${PROJECT_SOURCE_DIR}/test/${name}/*.c)
  if(NOT CMAKE_SYSTEM_NAME STREQUAL Linux)
    # These watch the process through /proc, or fork it.
    list(FILTER sources EXCLUDE REGEX "/(courtesy|cpu|huge_tensor|linux|threads)_test\\.cc$")
  endif()
  add_executable(weft_${name}_test ${sources})
  weft_configure_test(weft_${name}_test)
  target_link_libraries(weft_${name}_test PRIVATE weft_test_support GTest::gtest_main ${ARGN})
  add_test(NAME ${name} COMMAND weft_${name}_test --gtest_brief=1)
endfunction()

foreach(folder base ukernels operators subgraph)
  weft_add_test_program(${folder})
endforeach()

# AMX's kernels over a model of its instructions, for any processor.
add_library(weft_modelled_amx OBJECT ${PROJECT_SOURCE_DIR}/src/ukernels/families/matrix.cc)
weft_configure_test(weft_modelled_amx)
target_compile_definitions(weft_modelled_amx PRIVATE WEFT_LEVEL=modelled WEFT_SIMD_WRAPPER="ukernels/modelled_amx.h"
                                                     WEFT_COMPACT_KERNELS)
target_compile_options(weft_modelled_amx PRIVATE -O2)
target_link_libraries(weft_ukernels_test PRIVATE weft_modelled_amx)
