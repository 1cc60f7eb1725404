find_package(benchmark REQUIRED)

weft_sources(sources *.cc)
add_executable(weft_benchmarks ${sources})
weft_configure(weft_benchmarks)
target_include_directories(weft_benchmarks PRIVATE ${PROJECT_SOURCE_DIR}/test)
target_link_libraries(weft_benchmarks PRIVATE weft_cli weft_test_support weft::fp16 GTest::gtest
                                              benchmark::benchmark_main)
