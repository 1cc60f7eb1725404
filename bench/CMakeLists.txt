find_package(benchmark REQUIRED)

weft_sources(sources *.cc)
add_executable(weft_benchmarks ${sources})
weft_configure(weft_benchmarks)
target_include_directories(weft_benchmarks PRIVATE ${PROJECT_SOURCE_DIR}/test)
target_link_libraries(weft_benchmarks PRIVATE weft_cli weft::tflite weft_test_support weft::fp16 GTest::gtest
                                              benchmark::benchmark_main)
# The measurement of the multiply-add rate relies on the compiler to fuse.
set_source_files_properties(machine.cc PROPERTIES COMPILE_OPTIONS -ffp-contract=fast SKIP_UNITY_BUILD_INCLUSION ON)
