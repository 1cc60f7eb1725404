// Wrong arguments and calls out of order.
#include "subgraph/host.h"

namespace weft::test {
namespace {

class Api : public testing::Test {
 protected:
  weft_status try_tensor(const weft_tensor& tensor) { return weft_define_tensor(graph(), &tensor, &latest_); }
  weft_id tensor(const weft_tensor& description) {
    require_ok(try_tensor(description));
    return latest_;
  }
  weft_status try_node(const weft_node& node, const std::vector<weft_id>& inputs, const std::vector<weft_id>& outputs) {
    return weft_define_node(graph(), &node, inputs.size(), inputs.data(), outputs.size(), outputs.data());
  }
  weft_subgraph* graph() const { return defined_.subgraph.get(); }

 private:
  DefinedGraph defined_{TestGraph{}};
  weft_id latest_ = 0;
};

TEST_F(Api, RefusesNullPointers) {
  const RuntimeHandle owner = create_runtime(layered_graph(1));
  weft_runtime* runtime = owner.get();
  const weft_tensor description{};
  const weft_node node{.op = WEFT_OP_ABS};
  weft_id id = 0;
  const auto null = [](weft_status status) { return failed_with(status, WEFT_INVALID_ARGUMENT, " is null"); };
  EXPECT_TRUE(null(weft_get_byte_size(WEFT_F32, nullptr, nullptr)));
  EXPECT_TRUE(null(weft_create_subgraph(nullptr)));
  EXPECT_TRUE(null(weft_define_tensor(nullptr, &description, &id)));
  EXPECT_TRUE(null(weft_define_tensor(graph(), nullptr, &id)));
  EXPECT_TRUE(null(weft_define_tensor(graph(), &description, nullptr)));
  EXPECT_TRUE(null(weft_define_node(graph(), nullptr, 1, &id, 1, &id)));
  EXPECT_TRUE(null(weft_define_node(graph(), &node, 1, nullptr, 1, &id)));
  EXPECT_TRUE(null(weft_define_node(graph(), &node, 1, &id, 1, nullptr)));
  EXPECT_TRUE(null(weft_get_subgraph_shape(graph(), 0, nullptr)));
  EXPECT_TRUE(null(weft_check_node(&node, 1, nullptr, 1, nullptr, nullptr)));
  EXPECT_TRUE(null(weft_create_runtime(graph(), nullptr, nullptr)));
  EXPECT_TRUE(null(weft_clone_runtime(nullptr, nullptr, &runtime)));
  EXPECT_TRUE(null(weft_reshape_input(runtime, 0, nullptr)));
  EXPECT_TRUE(null(weft_reshape_runtime(nullptr)));
  EXPECT_TRUE(null(weft_get_runtime_shape(runtime, 0, nullptr)));
  EXPECT_TRUE(null(weft_setup_runtime(runtime, 1, nullptr)));
  EXPECT_TRUE(null(weft_invoke_runtime(nullptr)));
  EXPECT_TRUE(null(weft_invoke_runtime_with_options(nullptr, nullptr)));
  EXPECT_TRUE(null(weft_cancel_runtime(nullptr)));
  EXPECT_TRUE(null(weft_start_runtime(nullptr, nullptr, nullptr)));
  EXPECT_TRUE(null(weft_wait_runtime(nullptr, 0)));
  EXPECT_TRUE(null(weft_stream_runtime(runtime, nullptr, nullptr)));
  EXPECT_TRUE(null(weft_get_runtime_state(runtime, 0, nullptr)));
  EXPECT_TRUE(null(weft_reset_runtime_state(nullptr)));
  EXPECT_TRUE(null(weft_get_runtime_info(runtime, nullptr)));
  EXPECT_TRUE(null(weft_get_operator_profile(runtime, 0, nullptr)));
  EXPECT_TRUE(null(weft_create_workspace(nullptr, nullptr)));
  EXPECT_TRUE(null(weft_release_workspace(nullptr)));
  EXPECT_TRUE(null(weft_acquire_workspace(nullptr)));
  EXPECT_TRUE(null(weft_supply_workspace(make_workspace().get(), 0, nullptr)));
  EXPECT_TRUE(null(weft_get_workspace_info(nullptr, nullptr)));
  EXPECT_TRUE(null(weft_create_operator(&node, 0, nullptr, 0, nullptr, nullptr, nullptr)));
  EXPECT_TRUE(null(weft_reshape_operator(nullptr, 0, nullptr, 0, nullptr, nullptr)));
  EXPECT_TRUE(null(weft_get_operator_shape(nullptr, 0, nullptr)));
  EXPECT_TRUE(null(weft_get_operator_info(nullptr, nullptr)));
  EXPECT_TRUE(null(weft_run_operator(nullptr, nullptr)));
  weft_delete_subgraph(nullptr);
  weft_delete_runtime(nullptr);
  weft_delete_workspace(nullptr);
  weft_delete_operator(nullptr);
}

TEST_F(Api, RefusesBadTensorsAndUsesNoIdForThem) {
  const float data[2] = {};
  const weft_loader loader{[](void*, void*, size_t) { return WEFT_OK; }};
  const struct {
    weft_tensor tensor;
    weft_status status;
    const char* words;
  } cases[] = {
      {{.type = weft_type{-1}, .name = "x"}, WEFT_INVALID_ARGUMENT, "tensor 0 (\"x\"): the type -1 is unknown"},
      {{.role = weft_role{9}}, WEFT_INVALID_ARGUMENT, "the role 9"},
      {{.shape = {9}, .role = WEFT_INPUT}, WEFT_UNSUPPORTED, "rank 9"},
      {{.shape = {1, {size_t{1} << 31}}, .role = WEFT_INPUT}, WEFT_UNSUPPORTED, "dimension above"},
      {{.shape = {4, {0, 1 << 30, 1 << 30, 1 << 30}}, .role = WEFT_STATE}, WEFT_UNSUPPORTED, "elements"},
      {{.shape = {WEFT_UNKNOWN_RANK}, .role = WEFT_CONSTANT, .data = data}, WEFT_UNSUPPORTED, "rank"},
      {{.role = WEFT_CONSTANT}, WEFT_INVALID_ARGUMENT, "has no data"},
      {{.role = WEFT_CONSTANT, .data = reinterpret_cast<const char*>(data) + 1}, WEFT_INVALID_ARGUMENT, "not aligned"},
      {{.role = WEFT_CONSTANT, .data = data, .loader = loader}, WEFT_INVALID_ARGUMENT, "both data and a loader"},
      {{.role = WEFT_INPUT, .data = data}, WEFT_INVALID_ARGUMENT, "not WEFT_CONSTANT"},
      {{.role = WEFT_INPUT, .loader = loader}, WEFT_INVALID_ARGUMENT, "not WEFT_CONSTANT"},
      {{.role = WEFT_INPUT, .pixel_stride = 4}, WEFT_UNSUPPORTED, "pixel stride"},
      {{.type = WEFT_QI8, .role = WEFT_INPUT}, WEFT_INVALID_ARGUMENT, "the scale 0"},
      {{.type = WEFT_QU8, .quantization = {1, -1}}, WEFT_INVALID_ARGUMENT, "the zero point -1"},
      {{.type = WEFT_QI4, .role = WEFT_INPUT, .quantization = {1}}, WEFT_UNSUPPORTED, "only a constant"},
  };
  for (const auto& bad : cases) EXPECT_TRUE(failed_with(try_tensor(bad.tensor), bad.status, bad.words));
  EXPECT_EQ(tensor({}), 0U);
}

TEST_F(Api, RefusesBadNodesAndKeepsNothingOfThem) {
  const weft_id a = tensor({.shape = {1, {2}}, .role = WEFT_INPUT}),
                b = tensor({.shape = {1, {3}}, .role = WEFT_INPUT});
  const weft_id unwritten = tensor({.name = "later"}), y = tensor({.role = WEFT_OUTPUT});
  const weft_node add{.op = WEFT_OP_ADD, .name = "sum"};
  const auto wrong = [](weft_status got, const char* words) { return failed_with(got, WEFT_INVALID_ARGUMENT, words); };
  EXPECT_TRUE(wrong(try_node({}, {a}, {y}), "the operation 0 is unknown"));
  EXPECT_TRUE(wrong(try_node(add, {a, b}, {y}), "weft_define_node: node 0 (add \"sum\"): shapes [2] and [3]"));
  EXPECT_TRUE(wrong(try_node(add, {a, 77}, {y}), "no tensor 77"));
  EXPECT_TRUE(wrong(try_node(add, {a, a}, {WEFT_NO_ID}), "no tensor"));
  EXPECT_TRUE(wrong(try_node(add, {a, unwritten}, {y}), "(\"later\") is read before"));
  EXPECT_TRUE(wrong(try_node(add, {a, WEFT_NO_ID}, {y}), "input 1 cannot be left out"));
  EXPECT_TRUE(wrong(try_node(add, {a}, {y}), "needs at least 2"));
  EXPECT_TRUE(wrong(try_node(add, {a, a, a}, {y}), "takes at most 2"));
  EXPECT_TRUE(wrong(try_node(add, {a, a}, {}), "0 outputs"));
  EXPECT_TRUE(wrong(try_node(add, {a, a}, {b}), "is an input and cannot be written"));
  EXPECT_TRUE(wrong(try_node({.op = WEFT_OP_SPLIT}, {a}, {y, y}), "two of its outputs"));
  EXPECT_TRUE(wrong(try_node({.op = WEFT_OP_ADD, .bounds = {true, 1, 0}}, {a, a}, {y}), "not in order"));
  EXPECT_TRUE(wrong(try_node({.op = WEFT_OP_COPY, .bounds = {true, 0, 1}}, {a}, {y}), "takes no bounds"));
  EXPECT_TRUE(wrong(try_node({.op = WEFT_OP_SQUEEZE, .axes = {9}}, {a}, {y}), "more than 8"));

  weft_shape shape{};
  require_ok(weft_get_subgraph_shape(graph(), y, &shape));
  EXPECT_EQ(shape.rank, WEFT_UNKNOWN_RANK);
  weft_runtime* runtime = nullptr;
  EXPECT_TRUE(wrong(weft_create_runtime(graph(), nullptr, &runtime), "tensor 3 is an output, but no node writes it"));
  require_ok(try_node(add, {b, b}, {y}));
  require_ok(weft_get_subgraph_shape(graph(), y, &shape));
  EXPECT_EQ(to_dims(shape), Dims{3});
}

TEST_F(Api, RefusesBadOptions) {
  const PoolHandle pool = make_pool(1);
  const auto launch = [](void*, weft_task, void*, size_t) {};
  weft_runtime* runtime = nullptr;
  const auto create = [&](const weft_runtime_options& options) {
    return weft_create_runtime(graph(), &options, &runtime);
  };
  EXPECT_TRUE(failed_with(create({.max_isa = "abacus"}), WEFT_INVALID_ARGUMENT, "max_isa is \"abacus\""));
  EXPECT_TRUE(failed_with(create({.threadpool = pool.get(), .scheduler = {launch}}), WEFT_INVALID_ARGUMENT, "both"));
  EXPECT_TRUE(failed_with(create({.scheduler = {.thread_count = 2}}), WEFT_INVALID_ARGUMENT, "no launch function"));
  EXPECT_TRUE(failed_with(create({.scheduler = {launch, nullptr, SIZE_MAX}}), WEFT_UNSUPPORTED, "the limit is 1024"));
  EXPECT_TRUE(failed_with(create({.allocator = {.deallocate = [](void*, void*, size_t) {}}}), WEFT_INVALID_ARGUMENT,
                          "only one of its two"));
  EXPECT_EQ(runtime, nullptr);
}

TEST_F(Api, RunsAnEmptySubgraph) { EXPECT_TRUE(run(TestGraph{}).empty()); }

TEST_F(Api, RefusesCallsOutOfOrder) {
  const TestGraph layers = layered_graph(2);
  const auto y = static_cast<weft_id>(layers.tensors.size() - 1);
  const RuntimeHandle owner = create_runtime(layers);
  weft_runtime* runtime = owner.get();
  const auto early = [](weft_status got, const char* words) { return failed_with(got, WEFT_INVALID_STATE, words); };
  EXPECT_TRUE(early(weft_invoke_runtime(runtime), "tensor 0 has no buffer"));
  EXPECT_TRUE(early(weft_start_runtime(runtime, nullptr, nullptr), "weft_setup_runtime()"));
  EXPECT_TRUE(early(weft_wait_runtime(runtime, 0), "no invoke was started"));
  invoke(runtime, layers);

  weft_shape shape = to_shape({3, 256});
  require_ok(weft_reshape_input(runtime, 0, &shape));
  EXPECT_TRUE(early(weft_setup_runtime(runtime, 0, nullptr), "weft_reshape_runtime()"));
  EXPECT_TRUE(early(weft_invoke_runtime(runtime), "weft_reshape_runtime()"));
  EXPECT_TRUE(early(weft_get_runtime_shape(runtime, y, &shape), "weft_reshape_runtime()"));
  require_ok(weft_reshape_runtime(runtime));
  EXPECT_TRUE(early(weft_invoke_runtime(runtime), "weft_setup_runtime()"));
  EXPECT_TRUE(failed_with(weft_reshape_input(runtime, y, &shape), WEFT_INVALID_ARGUMENT, "is an output"));
  EXPECT_TRUE(failed_with(weft_reshape_input(runtime, 1, &shape), WEFT_INVALID_ARGUMENT, "not an input or an output"));
}

TEST_F(Api, SetupIsAllOrNothing) {
  const TestGraph layers = layered_graph(2);
  const auto y = static_cast<weft_id>(layers.tensors.size() - 1);
  BoundRuntime runtime(layers);
  const std::vector<Tensor> wanted = runtime.invoke();
  std::vector<float> other(513);
  const std::pair<weft_binding, const char*> cases[] = {
      {{1, other.data()}, "not an input or an output"},
      {{y, nullptr}, "is null"},
      {{y, reinterpret_cast<char*>(other.data()) + 2}, "not aligned"}};
  for (const auto& [bad, words] : cases) {
    const weft_binding bindings[] = {{0, other.data()}, bad};
    EXPECT_TRUE(failed_with(weft_setup_runtime(runtime.get(), 2, bindings), WEFT_INVALID_ARGUMENT, words));
    EXPECT_TRUE(same_bits(runtime.invoke(), wanted));
  }
}

TEST_F(Api, KeepsALastErrorForEachThread) {
  weft_set_last_error("outer: inner");
  on_threads(1, [](size_t) {
    EXPECT_STREQ(weft_last_error(), "");
    weft_set_last_error(std::string(5000, 'x').c_str());
    EXPECT_EQ(std::string(weft_last_error()), std::string(1023, 'x'));
  });
  weft_set_last_error(weft_last_error() + 7);
  EXPECT_STREQ(weft_last_error(), "inner");
  weft_set_last_error(nullptr);
  EXPECT_STREQ(weft_last_error(), "");
}

TEST_F(Api, NamesEveryStatus) {
  for (int status = WEFT_OK; status <= WEFT_STILL_RUNNING + 1; ++status) {
    EXPECT_EQ(weft_status_name(weft_status{status}) == std::string("unknown"), status > WEFT_STILL_RUNNING);
  }
}

}  // namespace
}  // namespace weft::test
