// Where a model is cut, and when it is reshaped or translated again.
#include "model/test_network.h"

namespace weft::model::test {
namespace {

using Segments = ModelTest;

TEST_F(Segments, ANewLengthIsOnlyAReshape) {
  const TensorIndex x = net.add_input(0);
  const TensorIndex y = net.add(0, {x}, [](const Values& in) {
    const Value dims = concatenate({size_of(in[0], 0), in[0].builder().integers({1})}, 0);
    return reshape(in[0] * 2 + 1, dims);
  });
  net.add_signature(0, {WEFT_F32}, {y}, {WEFT_F32});
  EXPECT_EQ(run_one({list({1, 2})}), (Array{{2, 1}, {3, 5}}));
  EXPECT_EQ(run_one({list({0, 1, 2})}), (Array{{3, 1}, {1, 3, 5}}));
  EXPECT_EQ(run_one({list({})}), (Array{{0, 1}, {}}));
  EXPECT_EQ(profile().translation_count, 1);
}

TEST_F(Segments, WhatARuleHasSeenIsTranslatedAgainAndKept) {
  const TensorIndex x = net.add_input(0);
  const TensorIndex y = net.add(0, {x}, [](const Values& in) { return in[0] * static_cast<double>(in[0].size(0)); });
  net.add_signature(0, {WEFT_F32}, {y}, {WEFT_F32});
  for (int round = 0; round < 3; ++round) {
    EXPECT_EQ(run_one({list({1, 2})}), list({2, 4}));
    EXPECT_EQ(run_one({list({1, 2, 3})}), list({3, 6, 9}));
  }
  EXPECT_EQ(profile().translation_count, 2);
  for (size_t length = 1; length < 12; ++length) {
    EXPECT_EQ(run_one({list(std::vector<double>(length, 1))}), list(std::vector<double>(length, length)));
  }
}

TEST_F(Segments, AnInputMayChangeItsRank) {
  const TensorIndex x = net.add_input(0);
  const TensorIndex y = net.add(0, {x}, [](const Values& in) { return in[0] + static_cast<double>(in[0].rank()); });
  net.add_signature(0, {WEFT_F32}, {y}, {WEFT_F32});
  EXPECT_EQ(run_one({scalar(1)}), scalar(1));
  EXPECT_EQ(run_one({{{1, 1}, {1}}}), (Array{{1, 1}, {3}}));
}

TEST_F(Segments, ASizeFromDataIsCarriedWithoutTranslatingAgain) {
  const TensorIndex x = net.add_input(0);
  const TensorIndex count =
      net.add(0, {x}, [](const Values& in) { return cast(reduce(WEFT_OP_REDUCE_MAX, in[0], {0}), WEFT_I32); });
  const TensorIndex head = net.add(0, {x, count}, [](const Values& in) { return slice(in[0], 0, in[1] * 0, in[1]); });
  const TensorIndex y = net.add(0, {head}, [](const Values& in) { return -in[0]; });
  net.add_signature(0, {WEFT_F32}, {y}, {WEFT_F32});
  EXPECT_EQ(run_one({list({1, 2, 0, 0})}), list({-1, -2}));
  EXPECT_EQ(run_one({list({1, 3, 1, 0})}), list({-1, -3, -1}));
  EXPECT_EQ(run_one({list({-1, -2, -3})}), list({1, 2}));
  EXPECT_EQ(profile().segment_count, 2);
  EXPECT_EQ(profile().translation_count, 2);
  EXPECT_EQ(run_one({list({2e9, 1})}), list({-2e9, -1}));  // Too large to carry.
  EXPECT_EQ(run_one({list({1, 0})}), list({-1}));
}

TEST_F(Segments, ARuleThatLooksAtDataIsASegmentOfItsOwn) {
  const TensorIndex x = net.add_input(0);
  const TensorIndex doubled = net.add(0, {x}, [](const Values& in) { return in[0] * 2; });
  const TensorIndex repeated = net.add(0, {doubled}, [](const Values& in) {
    const auto times = static_cast<int64_t>(reduce(WEFT_OP_REDUCE_SUM, in[0], {0}).real());
    return broadcast(slice(in[0], 0, 0, 1), Integers{times});
  });
  const TensorIndex y = net.add(0, {repeated}, [](const Values& in) { return in[0] + 1; });
  net.add_signature(0, {WEFT_F32}, {y}, {WEFT_F32});
  EXPECT_EQ(run_one({list({1, 0})}), list({3, 3}));
  EXPECT_EQ(run_one({list({1, 0})}), list({3, 3}));
  EXPECT_EQ(profile().translation_count, 3);
  EXPECT_EQ(run_one({list({2, -0.5})}), list({5, 5, 5}));
  EXPECT_EQ(profile().translation_count, 4);
}

TEST_F(Segments, ConstantsAreComputedInTheSegmentThatReadsThem) {
  const TensorIndex x = net.add_input(0);
  TensorIndex table = net.add_constant(WEFT_F32, list(std::vector<double>(100, 1)));
  for (int i = 0; i < 3; ++i) table = net.add(0, {table}, [](const Values& in) { return in[0] + 1; });
  const TensorIndex doubled = net.add(0, {x}, [](const Values& in) { return in[0] * 2; });
  const TensorIndex cut = net.add(0, {doubled}, [](const Values& in) { return in[0].builder().scalar(in[0].real()); });
  const TensorIndex y = net.add(0, {cut, table}, [](const Values& in) {
    EXPECT_TRUE(in[1].is_constant());
    return in[0] + in[1].reals().at(99);
  });
  net.add_signature(0, {WEFT_F32}, {y, table, x}, {WEFT_F32, WEFT_F32, WEFT_F32});
  EXPECT_EQ(run({scalar(1)}), (std::vector{scalar(6), list(std::vector<double>(100, 4)), scalar(1)}));
}

TEST_F(Segments, PrepareGivesTheShapesThatNeedNoData) {
  const TensorIndex x = net.add_input(0), end = net.add_input(0);
  const TensorIndex both = net.add(0, {x}, [](const Values& in) { return concatenate({in[0], in[0]}, 0); });
  const TensorIndex head = net.add(0, {both, end}, [](const Values& in) { return slice(in[0], 0, in[1] * 0, in[1]); });
  net.add_signature(0, {WEFT_F32, WEFT_I64}, {both, head}, {WEFT_F32, WEFT_F32});
  const weft_shape inputs[] = {{1, {2}}, {}};
  weft_shape outputs[2];
  ASSERT_EQ(weft_prepare_model(model(), 0, 2, inputs, 2, outputs), WEFT_OK) << weft_last_error();
  EXPECT_EQ(to_integers(outputs[0]), Integers{4});
  EXPECT_EQ(outputs[1].rank, WEFT_UNKNOWN_RANK);
  EXPECT_EQ(run({list({1, 2}), scalar(3)}).at(1), list({1, 2, 1}));
  EXPECT_EQ(profile().segment_count, 1);
}

TEST_F(Segments, AShapeThatDoesNotFitNamesTheOperatorAndHarmsNothing) {
  const TensorIndex a = net.add_input(0), b = net.add_input(0);
  const TensorIndex sum = net.add(0, {a, b}, [](const Values& in) { return in[0] + in[1]; });
  net.graphs[0].operators[0].label = "total";
  net.add_signature(0, {WEFT_F32, WEFT_F32}, {sum}, {WEFT_F32});
  EXPECT_EQ(run_one({list({1, 2}), list({3, 4})}), list({4, 6}));
  EXPECT_EQ(try_run({list({1, 2}), list({3, 4, 5})}), WEFT_INVALID_ARGUMENT);
  EXPECT_TRUE(last_error_has("operator 0 (Test \"total\") cannot run: add: ")) << weft_last_error();
  EXPECT_EQ(run_one({list({1, 1}), list({3, 4})}), list({4, 5}));
  EXPECT_EQ(profile().translation_count, 1);
}

TEST_F(Segments, AResultIsConvertedToItsPortsType) {
  const TensorIndex x = net.add_input(0);
  net.add_signature(0, {WEFT_I32}, {net.add(0, {x}, [](const Values& in) { return in[0] + 1; })}, {WEFT_I64});
  EXPECT_EQ(run_one({list({1, 2})}), list({2, 3}));
  EXPECT_EQ(run_one({list({7})}), list({8}));
}

TEST_F(Segments, HostFunctionsRunAndReportTheirFailures) {
  const TensorIndex x = net.add_input(0);
  const TensorIndex y = net.add(0, {x}, [](const Values& in) {
    const auto infer = [](std::span<const weft_shape>, std::span<weft_shape> outputs) { outputs[0] = {}; };
    const auto first = [](const weft_custom_call& call) {
      if (element_count(call.input_shapes[0]) == 0) invalid("there is no first element");
      *static_cast<float*>(call.outputs[0]) = *static_cast<const float*>(call.inputs[0]);
    };
    return in[0].builder().host({infer, first}, in, {WEFT_F32})[0];
  });
  net.add_signature(0, {WEFT_F32}, {y}, {WEFT_F32});
  EXPECT_EQ(run_one({list({4, 5})}), scalar(4));
  EXPECT_EQ(try_run({list({})}), WEFT_INVALID_ARGUMENT);
  EXPECT_TRUE(last_error_has("no first element")) << weft_last_error();
}

TEST_F(Segments, EveryUnsupportedOperatorIsListedButNoneThatIsUnused) {
  const TensorIndex x = net.add_input(0);
  const Rule refuses = [](Site& site) { refuse("rank ", site.input(0).rank(), " is too much"); };
  const TensorIndex first = net.add(0, {x}, 1, refuses)[0];
  net.tensors[first].declared = TensorType{WEFT_F32, {2, {1, 1}}};
  net.add(0, {x}, 1, refuses);
  const TensorIndex second = net.add(0, {first}, 1, refuses)[0];
  const TensorIndex third = net.add(0, {second}, 1, refuses)[0];
  net.graphs[0].operators.back().refusal = "Weft has no such operator";
  net.add_signature(0, {WEFT_F32}, {third}, {WEFT_F32});
  net.signatures[0].inputs[0].type.shape = {1, {3}};

  size_t count = 0;
  const weft_model_unsupported* listed = nullptr;
  ASSERT_EQ(weft_get_model_unsupported(model(), &count, &listed), WEFT_OK) << weft_last_error();
  ASSERT_EQ(count, 3);
  EXPECT_STREQ(listed[0].reason, "rank 1 is too much");
  EXPECT_EQ(listed[1].index, 2);
  EXPECT_STREQ(listed[1].reason, "rank 2 is too much");
  EXPECT_STREQ(listed[2].reason, "Weft has no such operator");
  EXPECT_EQ(try_run({list({1, 2, 3})}), WEFT_UNSUPPORTED);
}

TEST_F(Segments, BadWiringIsRefused) {
  const TensorIndex x = net.add_input(0);
  const auto negate = [](const Values& in) { return -in[0]; };
  const TensorIndex y = net.add(0, {net.add(0, {x}, negate)}, negate);
  std::swap(net.graphs[0].operators[0], net.graphs[0].operators[1]);
  net.add_signature(0, {WEFT_F32}, {y}, {WEFT_F32});
  EXPECT_EQ(try_run({scalar(1)}), WEFT_INVALID_DATA);
  EXPECT_TRUE(last_error_has("read before anything writes it")) << weft_last_error();
}

}  // namespace
}  // namespace weft::model::test
