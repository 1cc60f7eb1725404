// Life cycles: runtimes, workspaces, caches, profiles and fingerprints.
#include <experimental.h>

#include <algorithm>
#include <string>

#include "xnnpack/network.h"

namespace weft::test {
namespace {

// y = x - the mean of each row, twice over, which needs a workspace.
struct Centering : Network {
  uint32_t x = input({1, 2}, {1, 3}), y = output();

  Centering() {
    const uint32_t mean = internal(), centered = internal();
    EXPECT_XNN(xnn_define_static_mean(subgraph, 1, Dims{1}.data(), x, mean, XNN_FLAG_KEEP_DIMS));
    EXPECT_XNN(xnn_define_subtract(subgraph, -INFINITY, INFINITY, x, mean, centered, 0));
    EXPECT_XNN(xnn_define_concatenate2(subgraph, 1, centered, centered, y, 0));
  }
  void expect_declared_result() { expect(y, {1, 4}, {-1, 1, -1, 1}); }
  void enlarge() { resize(x, {5000, 2}, Floats(10000, 3)); }
};

TEST(XnnRuntime, DeclaredShapesNeedNotFit) {
  for (const Dims& declared : {Dims{3}, Dims{0, 0}, Dims{}}) {
    Network net;
    const uint32_t x = net.value(declared, kInput), y = net.value({9}, kOutput);
    ASSERT_XNN(xnn_define_static_transpose(net.subgraph, 2, Dims{1, 0}.data(), x, y, 0));
    ASSERT_XNN(net.create());
    EXPECT_EQ(net.shape(y), Dims{9});
    EXPECT_EQ(xnn_reshape_runtime(net.runtime),
              declared.size() == 2 ? xnn_status_success : xnn_status_invalid_parameter);
    net.resize(x, {1, 2}, {4, 5});
    net.expect(y, {2, 1}, {4, 5});
  }
}

TEST(XnnRuntime, ConstantsAreNotReadAgainOnReshape) {
  Network net;
  const uint32_t x = net.value({0}, kInput), hidden = net.internal(), y = net.output();
  ASSERT_XNN(xnn_define_fully_connected(net.subgraph, 0, 100, x, net.constant({2, 1}, {2, 3}), kNone, hidden, 0));
  ASSERT_XNN(xnn_define_add2(net.subgraph, 0, 100, hidden, net.constant({2}, {10, 20}), y, 0));
  ASSERT_XNN(net.create());
  net.resize(x, {1}, {1});
  net.expect(y, {2}, {12, 23});
  net.resize(x, {2, 1}, {1, 2});
  net.expect(y, {2, 2}, {12, 23, 14, 26});
}

TEST(XnnRuntime, CallsOutOfOrderAreRefused) {
  Centering net;
  ASSERT_XNN(net.create());
  EXPECT_EQ(xnn_invoke_runtime(net.runtime), xnn_status_invalid_state);
  EXPECT_EQ(xnn_setup_runtime_v2(net.runtime, 0, nullptr), xnn_status_invalid_state);
  net.expect_declared_result();
  ASSERT_XNN(xnn_reshape_runtime(net.runtime));
  EXPECT_EQ(xnn_invoke_runtime(net.runtime), xnn_status_invalid_state);
  net.enlarge();
  EXPECT_EQ(xnn_setup_runtime_v2(net.runtime, 0, nullptr), xnn_status_invalid_state);
}

TEST(XnnRuntime, ASetupMayNameOnlySomeValuesEvenAfterAReshape) {
  Centering net;
  ASSERT_XNN(net.create());
  Floats x{0, 4, 0, 8}, y(8), other(4);
  const xnn_external_value first[] = {{net.x, x.data()}, {net.y, other.data()}}, second{net.y, y.data()};
  ASSERT_XNN(xnn_setup_runtime(net.runtime, 2, first));
  ASSERT_XNN(xnn_reshape_external_value(net.runtime, net.x, 2, Dims{2, 2}.data()));
  ASSERT_XNN(xnn_setup_runtime(net.runtime, 1, &second));
  const xnn_external_value wrong[] = {{net.y, other.data()}, {1, x.data()}};
  EXPECT_EQ(xnn_setup_runtime(net.runtime, 2, wrong), xnn_status_invalid_parameter);
  EXPECT_EQ(xnn_setup_runtime_v2(net.runtime, 2, wrong), xnn_status_invalid_parameter);
  ASSERT_XNN(xnn_invoke_runtime(net.runtime));
  EXPECT_EQ(y, (Floats{-2, 2, -2, 2, -4, 4, -4, 4}));
}

TEST(XnnRuntime, AnUnchangedReshapeDoesNotPlanAgain) {
  Centering net;
  ASSERT_XNN(net.create(XNN_FLAG_BASIC_PROFILING));
  net.enlarge();
  ASSERT_XNN(net.run());
  // A new plan would start its times at zero.
  const auto times = [&] {
    std::vector<uint64_t> all(16);
    EXPECT_XNN(xnn_get_runtime_profiling_info(net.runtime, xnn_profile_info_operator_timing, 128, all.data(), nullptr));
    return all;
  };
  const std::vector<uint64_t> before = times();
  const size_t allocations = host_memory.allocations;
  net.enlarge();
  ASSERT_XNN(xnn_setup_runtime(net.runtime, 0, nullptr));
  EXPECT_EQ(times(), before);
  EXPECT_EQ(host_memory.allocations, allocations);
}

TEST(XnnRuntime, ValuesThatNothingNeedsTakeNoBuffer) {
  Centering net;
  const uint32_t unread = net.value({4}, kInput);
  ASSERT_XNN(xnn_define_abs(net.subgraph, unread, net.internal(), 0));
  net.fed(net.value({1}, kInput), Floats{0});
  net.expect_declared_result();
  EXPECT_EQ(net.shape(unread), Dims{4});
}

TEST(XnnRuntime, AValueMayBeReadAndWrittenManyTimes) {
  for (const uint32_t flags : {kInput | kOutput, kInput}) {
    Network net;
    const uint32_t state = net.fed(net.value({2}, flags), Floats{1, 2}), between = net.output();
    ASSERT_XNN(xnn_define_square(net.subgraph, state, state, 0));
    ASSERT_XNN(xnn_define_copy(net.subgraph, state, between, 0));
    ASSERT_XNN(xnn_define_add2(net.subgraph, 0, 1000, state, state, state, 0));
    net.expect(between, {2}, {1, 4});
    net.expect(between, {2}, {4, 64});
    EXPECT_EQ(net.read(state), (Floats{8, 128}));
  }
}

TEST(XnnRuntime, AnEmptyConstantNeedsNoData) {
  Network net;
  const uint32_t x = net.input({1}, {5}), y = net.output();
  ASSERT_XNN(xnn_define_concatenate2(net.subgraph, 0, net.value({0}, 0), x, y, 0));
  net.expect(y, {1}, {5});
}

TEST(XnnRuntime, ASharedWorkspaceGrowsUnderARuntimeThatIsSetUp) {
  xnn_workspace_t workspace = nullptr;
  ASSERT_XNN(xnn_create_workspace(&workspace));
  Centering a, b;
  ASSERT_XNN(a.create(0, workspace));
  ASSERT_XNN(b.create(0, workspace));
  ASSERT_XNN(xnn_release_workspace(workspace));
  Floats x{2, 8}, y(4);
  const xnn_external_value buffers[] = {{a.x, x.data()}, {a.y, y.data()}};
  ASSERT_XNN(xnn_setup_runtime(a.runtime, 2, buffers));

  b.enlarge();
  host_memory.exhausted = true;
  EXPECT_EQ(xnn_reshape_runtime(b.runtime), xnn_status_out_of_memory);
  host_memory.exhausted = false;
  b.expect(b.y, {5000, 4}, Floats(20000));
  ASSERT_XNN(xnn_invoke_runtime(a.runtime));
  EXPECT_EQ(y, (Floats{-3, 3, -3, 3}));
}

TEST(XnnRuntime, ItRunsOnTheClientsPool) {
  pthreadpool_t pool = pthreadpool_create(3);
  {
    Centering net;
    ASSERT_XNN(net.create(XNN_FLAG_DONT_SPIN_WORKERS | XNN_FLAG_HINT_FP16_INFERENCE | 0x40000000, nullptr, pool));
    net.resize(net.x, {1 << 20, 2}, Floats(2 << 20, 3));  // Enough for threads to share.
    net.expect(net.y, {1 << 20, 4}, Floats(4 << 20));
  }
  pthreadpool_destroy(pool);
}

// The inputs have more digits than fp16 holds, so the two kinds of arithmetic differ on a processor that has both.
TEST(XnnRuntime, EitherFp16FlagIsWeftsOptionForFp16Arithmetic) {
  constexpr size_t kSide = 32;
  const Floats values(kSide * kSide, 1.0003F);
  const auto by_wefts_api = [&](bool fp16) {
    const weft_tensor x{.shape = {2, {kSide, kSide}}, .role = WEFT_INPUT}, y{};
    const weft_tensor filter{.shape = x.shape, .role = WEFT_CONSTANT, .data = values.data()};
    const weft_tensor* const operands[] = {&x, &filter, &y};
    const weft_node node{WEFT_OP_FULLY_CONNECTED};
    const weft_operator_options options{.fp16_arithmetic = fp16};
    weft_operator* op = nullptr;
    EXPECT_EQ(weft_create_operator(&node, 2, operands, 1, operands + 2, &options, &op), WEFT_OK);
    alignas(WEFT_ALIGNMENT) static std::byte workspace[1 << 20];
    Floats result(values.size());
    const void* const inputs[] = {values.data(), nullptr};
    void* const output = result.data();
    const weft_operator_call call{2, inputs, 1, &output, sizeof workspace, workspace};
    EXPECT_EQ(weft_run_operator(op, &call), WEFT_OK) << weft_last_error();
    weft_delete_operator(op);
    return result;
  };
  for (const uint32_t flags : {0, XNN_FLAG_HINT_FP16_INFERENCE, XNN_FLAG_FORCE_FP16_INFERENCE}) {
    Network net;
    const uint32_t x = net.input({kSide, kSide}, values), filter = net.constant({kSide, kSide}, values);
    const uint32_t y = net.output();
    ASSERT_XNN(xnn_define_fully_connected(net.subgraph, -INFINITY, INFINITY, x, filter, kNone, y, 0));
    ASSERT_XNN(net.create(flags));
    net.expect(y, {kSide, kSide}, by_wefts_api(flags != 0), 0);
  }
  EXPECT_EQ(xnn_is_f16_native_supported(), by_wefts_api(true) != by_wefts_api(false));
}

// The square is 1 + 2^-11 + 2^-24, whose last term only a fused multiply-add keeps.
TEST(XnnRuntime, ConsistentArithmeticIsThatOfTheOldestProcessor) {
#ifndef __x86_64__
  GTEST_SKIP() << "the levels of this architecture do not differ in that";
#endif
  const float root = 1 + 0x1p-12F;
  Network net;
  const uint32_t x = net.input({1, 1}, {root}), filter = net.constant({1, 1}, {root}), y = net.output();
  ASSERT_XNN(xnn_define_fully_connected(net.subgraph, -INFINITY, INFINITY, x, filter, net.constant({1}, {-1}), y, 0));
  ASSERT_XNN(net.create(XNN_FLAG_SLOW_CONSISTENT_ARITHMETIC));
  net.expect(y, {1, 1}, {0x1p-11F}, 0);
}

TEST(XnnRuntime, AProfileTakesTwoCalls) {
  Centering plain, net;
  size_t count = 0, needed = 0;
  ASSERT_XNN(plain.create());
  EXPECT_EQ(
      xnn_get_runtime_profiling_info(plain.runtime, xnn_profile_info_num_operators, sizeof count, &count, &needed),
      xnn_status_invalid_state);
  ASSERT_XNN(net.create(XNN_FLAG_BASIC_PROFILING));
  net.expect_declared_result();
  const auto query = [&](xnn_profile_info name, size_t size, void* answer) {
    return xnn_get_runtime_profiling_info(net.runtime, name, size, answer, &needed);
  };
  ASSERT_XNN(query(xnn_profile_info_num_operators, sizeof count, &count));
  ASSERT_EQ(query(xnn_profile_info_operator_timing, 0, nullptr), xnn_status_out_of_memory);
  EXPECT_EQ(needed, count * sizeof(uint64_t));
  ASSERT_EQ(query(xnn_profile_info_operator_name, 0, nullptr), xnn_status_out_of_memory);
  std::string names(needed, '?');
  ASSERT_XNN(query(xnn_profile_info_operator_name, names.size(), names.data()));
  EXPECT_EQ(static_cast<size_t>(std::ranges::count(names, '\0')), count);
  EXPECT_NE(names.find("mean"), std::string::npos) << names;
}

TEST(XnnRuntime, WeightsCachesAreAcceptedAndNeverCalled) {
  xnn_weights_cache_provider without_callbacks{};
  xnn_weights_cache_t own = nullptr;
  ASSERT_XNN(xnn_create_weights_cache_with_size(1024, &own));
  for (xnn_weights_cache_t cache : {own, &without_callbacks}) {
    Centering net;
    ASSERT_XNN(xnn_create_runtime_v3(net.subgraph, cache, nullptr, 0, &net.runtime));
    net.expect_declared_result();
  }
  EXPECT_FALSE(xnn_weights_cache_is_finalized(own));
  EXPECT_XNN(xnn_finalize_weights_cache(own, xnn_weights_cache_finalization_kind_soft));
  EXPECT_TRUE(xnn_weights_cache_is_finalized(own));
  EXPECT_EQ(xnn_finalize_weights_cache(own, xnn_weights_cache_finalization_kind_hard), xnn_status_invalid_state);
  EXPECT_EQ(xnn_delete_weights_cache(&without_callbacks), xnn_status_invalid_parameter);
  EXPECT_XNN(xnn_delete_weights_cache(own));
}

TEST(XnnLibrary, OnlyFingerprintsThatWereSetAreKnown) {
  EXPECT_EQ(xnn_check_fingerprint({5, 6}), xnn_status_invalid_parameter);
  xnn_set_fingerprint({5, 6});
  xnn_set_fingerprint({5, 7});
  EXPECT_XNN(xnn_check_fingerprint({5, 7}));
  EXPECT_EQ(xnn_check_fingerprint({5, 6}), xnn_status_invalid_parameter);
  EXPECT_EQ(xnn_get_fingerprint(5), xnn_get_fingerprint_by_idx(0));
  EXPECT_EQ(xnn_get_fingerprint_by_idx(1), nullptr);
  xnn_clear_fingerprints();
  EXPECT_EQ(xnn_get_fingerprint(5), nullptr);
}

TEST(XnnLibrary, TheBuildIdentifierNamesTheVersion) {
  const std::string identifier(static_cast<const char*>(xnn_experimental_get_build_identifier_data()),
                               xnn_experimental_get_build_identifier_size());
  EXPECT_EQ(identifier, std::string("weft ") + weft_version());
  EXPECT_TRUE(xnn_experimental_check_build_identifier(identifier.data(), identifier.size()));
  EXPECT_FALSE(xnn_experimental_check_build_identifier(identifier.data(), identifier.size() - 1));
}

}  // namespace
}  // namespace weft::test
