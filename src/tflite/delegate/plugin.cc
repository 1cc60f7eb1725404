// The two symbols that LiteRT loads, and the callbacks behind them.
#include <cstdio>
#include <utility>

#include "model/plugin_options.h"
#include "tflite/delegate/kernel.h"

namespace weft::tflite {
namespace {

struct Plugin {
  host::Delegate delegate;
  model::PluginOptions options;
  uint32_t idle_spin_microseconds = 0;

  // One plugin may serve several interpreters.
  std::mutex mutex;
  std::shared_ptr<weft_threads> threads;
  size_t threads_asked = 0;                            // For `threads`.
  size_t threads_started = 0;                          // A forked child finds fewer.
  std::vector<std::weak_ptr<Delegation>> delegations;  // Their kernels keep them alive.

  // For the kernels that the host creates during prepare_graph().
  struct Turn {
    std::shared_ptr<Delegation> delegation;
    const ClaimedGraph* graph = nullptr;
  } turn;
};

// All subgraphs of the interpreter that a context belongs to, open to a delegate for as long as this lives.
class Subgraphs {
 public:
  explicit Subgraphs(host::Context& context) : context_(context) {
    // Only a failure tells how many there are, and it is no news to the host's user.
    const auto report_error = std::exchange(context.report_error, ignore_error);
    host::Context* other = nullptr;
    while (context.acquire_subgraph(&context, count_, &other) == host::Status::kOk) ++count_;
    context.report_error = report_error;
  }
  ~Subgraphs() {
    for (int index = 0; index < count_; ++index) context_.release_subgraph(&context_, index);
  }
  Subgraphs(const Subgraphs&) = delete;
  Subgraphs& operator=(const Subgraphs&) = delete;

  std::vector<HostGraph> list() const {
    std::vector<HostGraph> graphs;
    for (int index = 0; index < count_; ++index) {
      host::Context* other = nullptr;
      require_host(context_.acquire_subgraph(&context_, index, &other), "show a subgraph");
      context_.release_subgraph(&context_, index);  // The constructor's hold on it remains.
      graphs.push_back({other, execution_plan(*other)});
    }
    return graphs;
  }

 private:
  static void ignore_error(host::Context* /*context*/, const char* /*format*/, ...) {}

  host::Context& context_;
  int count_ = 0;
};

template <class Body>
host::Status host_call(host::Context* context, Body body) noexcept {
  try {
    body();
    return host::Status::kOk;
  } catch (const std::exception& failure) {
    context->report_error(context, "Weft: %s", failure.what());
    return host::Status::kError;
  }
}

void* create_kernel(host::Context* context, const char* buffer, size_t /*length*/) {
  const auto& partition = *reinterpret_cast<const host::Partition*>(buffer);
  Kernel* kernel = nullptr;
  const Plugin::Turn& turn = static_cast<Plugin*>(partition.delegate->data)->turn;
  host_call(context, [&] { kernel = new Kernel(turn.delegation, *turn.graph, partition); });
  return kernel;
}

void delete_kernel(host::Context* context, void* data) {
  const std::unique_ptr<Kernel> kernel(static_cast<Kernel*>(data));
  if (kernel) kernel->release(*context);
}

Kernel& kernel_of(const host::Node* node) {
  if (!node->user_data) refuse("the node could not be created");
  return *static_cast<Kernel*>(node->user_data);
}

constexpr host::Registration kKernelRegistration = {
    .init = create_kernel,
    .free = delete_kernel,
    .prepare = [](host::Context* context,
                  host::Node* node) { return host_call(context, [&] { kernel_of(node).prepare(*context); }); },
    .invoke = [](host::Context* context,
                 host::Node* node) { return host_call(context, [&] { kernel_of(node).invoke(*context); }); },
    .custom_name = "Weft",
    .version = 1};

std::shared_ptr<weft_threads> threads_for(Plugin& plugin, const host::Context& context) {
  const size_t count = plugin.options.thread_count.value_or(std::max(context.recommended_num_threads, 1));
  const bool intact = plugin.threads && weft_get_scheduler(plugin.threads.get()).thread_count == plugin.threads_started;
  if (intact && count == plugin.threads_asked) return plugin.threads;
  const weft_threads_options options{count, plugin.idle_spin_microseconds};
  weft_threads* threads = nullptr;
  model::require(weft_create_threads(&options, &threads));
  plugin.threads = {threads, weft_delete_threads};
  plugin.threads_asked = count;
  plugin.threads_started = weft_get_scheduler(threads).thread_count;
  return plugin.threads;
}

const ClaimedGraph* find_graph(const Delegation& delegation, const host::Context& context,
                               const std::vector<int>& nodes) {
  for (const ClaimedGraph& claimed : delegation.graphs) {
    if (claimed.graph.context == &context && claimed.graph.nodes == nodes) return &claimed;
  }
  return nullptr;
}

std::shared_ptr<Delegation> make_delegation(Plugin& plugin, host::Context& context) {
  ClaimedModel claimed = claim_model(Subgraphs(context).list());
  auto delegation = std::make_shared<Delegation>();
  delegation->graphs = std::move(claimed.graphs);
  if (!claimed.network) return delegation;
  delegation->threads = threads_for(plugin, context);
  weft_model_options options = plugin.options.for_model();
  options.runtime.scheduler = weft_get_scheduler(delegation->threads.get());
  delegation->model = model::make_model(claimed.network, options);
  return delegation;
}

// The host offers its subgraphs one by one, and again whenever it has undone its delegates. The first offer settles
// all.
Plugin::Turn turn_for(Plugin& plugin, host::Context& context) {
  const std::vector<int> nodes = execution_plan(context);
  std::erase_if(plugin.delegations, [](const std::weak_ptr<Delegation>& delegation) { return delegation.expired(); });
  for (const std::weak_ptr<Delegation>& earlier : plugin.delegations) {
    const std::shared_ptr<Delegation> delegation = earlier.lock();
    const ClaimedGraph* graph = delegation ? find_graph(*delegation, context, nodes) : nullptr;
    if (graph) return {delegation, graph};
  }
  const std::shared_ptr<Delegation> delegation = make_delegation(plugin, context);
  const ClaimedGraph* graph = find_graph(*delegation, context, nodes);
  if (!graph) refuse("the host offers a graph that is not among its subgraphs");
  plugin.delegations.push_back(delegation);
  return {delegation, graph};
}

void delegate_graph(host::Context& context, Plugin& plugin) {
  const std::scoped_lock lock(plugin.mutex);
  const Plugin::Turn turn = turn_for(plugin, context);
  if (plugin.options.report) {
    for (const std::string& line : turn.graph->report) std::fprintf(stderr, "Weft: %s\n", line.c_str());
  }
  std::vector<int> claimed;
  for (const auto& [first, part] : turn.graph->parts) {
    claimed.insert(claimed.end(), part.nodes.begin(), part.nodes.end());
  }
  if (claimed.empty()) return;
  const host::OwnedArray nodes(host::new_int_array(claimed));
  plugin.turn = turn;
  const host::Status status = context.replace_nodes(&context, kKernelRegistration, nodes.get(), &plugin.delegate);
  plugin.turn = {};
  require_host(status, "hand its nodes over");
}

host::Status prepare_graph(host::Context* context, host::Delegate* delegate) {
  return host_call(context, [&] { delegate_graph(*context, *static_cast<Plugin*>(delegate->data)); });
}

void set_option(Plugin& plugin, std::string_view key, std::string_view value) {
  if (key == "yield_threadpool") {
    plugin.idle_spin_microseconds = model::truth_of(key, value) ? WEFT_NO_SPIN : 0;
  } else if (!plugin.options.set(key, value)) {
    invalid("there is no option ", model::quoted_name(key), "; the options are ", model::PluginOptions::kKeys,
            ", yield_threadpool");
  }
}

}  // namespace

extern "C" WEFT_API host::Delegate* tflite_plugin_create_delegate(const char* const* keys, const char* const* values,
                                                                  size_t count, void (*report_error)(const char*)) {
  try {
    auto plugin = std::make_unique<Plugin>();
    for (size_t i = 0; i < count; ++i) {
      if (!keys || !values || !keys[i] || !values[i]) refuse("option ", i, " is null");
      set_option(*plugin, keys[i], values[i]);
    }
    plugin->delegate = {.data = plugin.get(), .prepare = prepare_graph, .flags = host::kAllowDynamicTensors};
    return &plugin.release()->delegate;
  } catch (const std::exception& failure) {
    char message[512];
    std::snprintf(message, sizeof message, "Weft: %s", failure.what());
    if (report_error) report_error(message);
    return nullptr;
  }
}

extern "C" WEFT_API void tflite_plugin_destroy_delegate(host::Delegate* delegate) {
  if (delegate) delete static_cast<Plugin*>(delegate->data);
}

}  // namespace weft::tflite
