// The caller's buffers: direct writes, sharing with inputs, and what a run allocates.
#include "model/buffers.h"

#include "model/test_network.h"
#include "subgraph/heap_probe.h"

namespace weft::model::test {
namespace {

using Floats = std::vector<float>;

weft_model_input input_of(const Floats& data) { return {{1, {data.size()}}, data.data()}; }
weft_model_output output_in(Floats& data) { return {data.data(), data.size() * sizeof(float)}; }

class Buffers : public ModelTest {
 protected:
  weft_status call(std::span<const weft_model_input> inputs, std::span<weft_model_output> outputs) {
    const weft_model_call arguments{0, inputs.size(), inputs.data(), outputs.size(), outputs.data()};
    return weft_run_model(model(), &arguments);
  }

  // (cache, row) -> the cache with the row at position 1, and the sum of the new or the old cache.
  void add_cache_update(bool sums_old) {
    const TensorIndex cache = net.add_input(0), row = net.add_input(0);
    const TensorIndex updated = net.add(0, {cache, row}, [](const Values& in) {
      Builder& builder = in[0].builder();
      return builder.node({.op = WEFT_OP_UPDATE_SLICE}, {in[0], in[1], builder.integers({1})});
    });
    const TensorIndex sum = net.add(0, {sums_old ? cache : updated},
                                    [](const Values& in) { return reduce(WEFT_OP_REDUCE_SUM, in[0], {0}); });
    net.add_signature(0, {WEFT_F32, WEFT_F32}, {updated, sum}, {WEFT_F32, WEFT_F32});
  }
};

TEST_F(Buffers, ACacheIsUpdatedInPlace) {
  static size_t largest_block;  // The model outlives this function.
  largest_block = 0;
  options.runtime.allocator = {
      [](void* largest, size_t bytes) {
        *static_cast<size_t*>(largest) = std::max(*static_cast<size_t*>(largest), bytes);
        return ::operator new (bytes, std::align_val_t{WEFT_ALIGNMENT});
      },
      [](void*, void* block, size_t) { ::operator delete (block, std::align_val_t{WEFT_ALIGNMENT}); }, &largest_block};
  add_cache_update(false);
  Floats cache(100'000, 1), row{5}, sum(1);
  const weft_model_input inputs[] = {input_of(cache), input_of(row)};
  weft_model_output outputs[] = {output_in(cache), output_in(sum)};
  ASSERT_EQ(call(inputs, outputs), WEFT_OK) << weft_last_error();
  EXPECT_EQ(cache[1], 5);
  EXPECT_EQ(sum[0], 100'004);
  EXPECT_LT(largest_block, cache.size());
}

TEST_F(Buffers, ACacheThatIsReadAfterItsUpdateKeepsItsOldValueUntilTheEnd) {
  add_cache_update(true);
  Floats cache{1, 1, 1}, row{5}, sum(1);
  const weft_model_input inputs[] = {input_of(cache), input_of(row)};
  weft_model_output outputs[] = {output_in(cache), output_in(sum)};
  ASSERT_EQ(call(inputs, outputs), WEFT_OK) << weft_last_error();
  EXPECT_EQ(cache, (Floats{1, 5, 1}));
  EXPECT_EQ(sum[0], 3);
}

TEST_F(Buffers, OutputsMayReplaceTheInputsInAnyOrder) {
  const TensorIndex a = net.add_input(0), b = net.add_input(0);
  const TensorIndex reversed = net.add(0, {b}, [](const Values& in) { return slice(in[0], 0, -1, INT64_MIN, -1); });
  net.add_signature(0, {WEFT_F32, WEFT_F32}, {reversed, a}, {WEFT_F32, WEFT_F32});
  Floats first{1, 2}, second{3, 4};
  const weft_model_input inputs[] = {input_of(first), input_of(second)};
  weft_model_output outputs[] = {output_in(first), output_in(second)};
  ASSERT_EQ(call(inputs, outputs), WEFT_OK) << weft_last_error();
  EXPECT_EQ(first, (Floats{4, 3}));
  EXPECT_EQ(second, (Floats{1, 2}));
}

TEST_F(Buffers, AResultMayBeTheNextRunsInput) {
  const TensorIndex y =
      net.add(0, {net.add_input(0)}, [](const Values& in) { return slice(in[0], 0, -1, INT64_MIN, -1) + 1; });
  net.add_signature(0, {WEFT_F32}, {y}, {WEFT_F32});
  const Floats start{0, 10};
  weft_model_input input = input_of(start);
  for (int turn = 0; turn < 5; ++turn) {
    weft_model_output output{};
    ASSERT_EQ(call({&input, 1}, {&output, 1}), WEFT_OK) << weft_last_error();
    input = {output.shape, output.result};
  }
  const auto* result = static_cast<const float*>(input.data);
  EXPECT_EQ(Floats(result, result + 2), (Floats{15, 5}));
}

TEST_F(Buffers, TheCallerProvidesEachOutputOnce) {
  const TensorIndex x = net.add_input(0);
  const TensorIndex y = net.add(0, {x}, [](const Values& in) { return -in[0]; });
  net.add_signature(0, {WEFT_F32}, {y, y, x}, {WEFT_F32, WEFT_F32, WEFT_F32});
  const Floats data{1, 2};
  const weft_model_input input = input_of(data);
  weft_model_output outputs[3] = {};
  std::vector<Floats> provided(3);
  const auto provide = [](void* context, size_t index, const weft_shape*, size_t bytes, void** buffer) {
    Floats& floats = static_cast<std::vector<Floats>*>(context)->at(index);
    EXPECT_TRUE(floats.empty());
    floats.resize(bytes / sizeof(float));
    *buffer = floats.data();
    return WEFT_OK;
  };
  const weft_model_call arguments{0, 1, &input, 3, outputs, provide, &provided};
  ASSERT_EQ(weft_run_model(model(), &arguments), WEFT_OK) << weft_last_error();
  EXPECT_EQ(provided, (std::vector<Floats>{{-1, -2}, {-1, -2}, {1, 2}}));
}

TEST_F(Buffers, WrongArgumentsAreNamed) {
  add_cache_update(false);
  Floats cache{1, 1, 1}, row{5}, small(2);
  weft_model_input inputs[] = {input_of(cache), input_of(row)};
  weft_model_output outputs[] = {output_in(small), {}};
  EXPECT_EQ(call(inputs, outputs), WEFT_INVALID_ARGUMENT);
  EXPECT_TRUE(last_error_has("\"out0\" has shape [3] and needs 12 bytes")) << weft_last_error();
  EXPECT_EQ(call({inputs, 1}, outputs), WEFT_INVALID_ARGUMENT);
  inputs[1].data = nullptr;
  EXPECT_EQ(call(inputs, outputs), WEFT_INVALID_ARGUMENT);
  EXPECT_TRUE(last_error_has("\"in1\" has no data")) << weft_last_error();
  inputs[1].shape.rank = WEFT_MAX_RANK + 1;
  EXPECT_EQ(call(inputs, outputs), WEFT_INVALID_ARGUMENT);
  EXPECT_EQ(weft_run_model(model(), nullptr), WEFT_INVALID_ARGUMENT);
}

TEST(BufferPool, GivesBlocksThatFitAndTakesThemBack) {
  BufferPool pool({});
  for (size_t bytes = 0; bytes < 3'000'000; bytes += 1 + bytes / 50) {
    const uint8_t* first = nullptr;
    {
      const Buffer buffer = pool.take(bytes);
      ASSERT_GE(buffer.capacity(), bytes);
      ASSERT_LE(buffer.capacity(), bytes + bytes / 8 + WEFT_ALIGNMENT);
      first = buffer.data();
    }
    const Buffer again = pool.take(bytes);
    ASSERT_EQ(again.data(), first);
  }
}

TEST_F(Buffers, ASettledRunAllocatesNothing) {
  WEFT_NEEDS_HEAP_PROBE();
  add_cache_update(false);
  Floats cache{1, 1, 1}, row{5};
  const weft_model_input inputs[] = {input_of(cache), input_of(row)};
  weft_model_output outputs[] = {output_in(cache), {}};
  for (int turn = 0; turn < 2; ++turn) ASSERT_EQ(call(inputs, outputs), WEFT_OK) << weft_last_error();
  const size_t before = weft::test::heap::allocations_made();
  for (int turn = 0; turn < 10; ++turn) ASSERT_EQ(call(inputs, outputs), WEFT_OK);
  EXPECT_EQ(weft::test::heap::allocations_made(), before);
}

}  // namespace
}  // namespace weft::model::test
