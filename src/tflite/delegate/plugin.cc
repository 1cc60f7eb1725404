// The two symbols that LiteRT loads, and the callbacks behind them.
#include <algorithm>
#include <charconv>
#include <cstdio>
#include <mutex>

#include "tflite/delegate/describe.h"
#include "tflite/delegate/kernel.h"

namespace weft::tflite {
namespace {

struct Plugin {
  host::Delegate delegate;
  std::optional<size_t> thread_count;  // Without it, the interpreter's.
  uint32_t idle_spin_microseconds = 0;
  bool report = false;
  weft_runtime_options options{};

  // One plugin may serve several graphs and interpreters.
  std::mutex mutex;
  std::shared_ptr<weft_threads> threads;
  size_t threads_asked = 0;                       // For `threads`.
  size_t threads_started = 0;                     // A forked child finds fewer.
  std::shared_ptr<const Delegation> in_progress;  // For the kernels that the host creates during prepare_graph().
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
  host_call(context,
            [&] { kernel = new Kernel(static_cast<Plugin*>(partition.delegate->data)->in_progress, partition); });
  return kernel;
}

Kernel& kernel_of(const host::Node* node) {
  if (!node->user_data) refuse("the node could not be created");
  return *static_cast<Kernel*>(node->user_data);
}

constexpr host::Registration kKernelRegistration = {
    .init = create_kernel,
    .free = [](host::Context*, void* kernel) { delete static_cast<Kernel*>(kernel); },
    .prepare = [](host::Context* context,
                  host::Node* node) { return host_call(context, [&] { kernel_of(node).prepare(*context); }); },
    .invoke = [](host::Context* context,
                 host::Node* node) { return host_call(context, [&] { kernel_of(node).invoke(*context); }); },
    .custom_name = "Weft",
    .version = 1};

void print_report(const HostGraph& graph, const Claim& claim) {
  std::fprintf(stderr, "Weft: claimed %zu of %zu nodes; parts: %zu\n", claim.nodes.size(), graph.operator_of.size(),
               claim.part_count);
  for (const auto& [node, reason] : claim.left) {
    std::string line = operator_name(graph.described().operators[graph.operator_of.at(node)]) + "): " + reason;
    std::ranges::replace_if(
        line, [](unsigned char c) { return c < ' ' || c > '~'; }, '?');  // Names come from the file.
    std::fprintf(stderr, "Weft: left node %d (%s\n", node, line.c_str());
  }
}

std::shared_ptr<weft_threads> threads_for(Plugin& plugin, const host::Context& context) {
  const size_t count = plugin.thread_count.value_or(std::max(context.recommended_num_threads, 1));
  const bool intact = plugin.threads && weft_get_scheduler(plugin.threads.get()).thread_count == plugin.threads_started;
  if (intact && count == plugin.threads_asked) return plugin.threads;
  const weft_threads_options options{count, plugin.idle_spin_microseconds};
  weft_threads* threads = nullptr;
  require(weft_create_threads(&options, &threads));
  plugin.threads = {threads, weft_delete_threads};
  plugin.threads_asked = count;
  plugin.threads_started = weft_get_scheduler(threads).thread_count;
  return plugin.threads;
}

void delegate_graph(host::Context& context, Plugin& plugin) {
  host::IntArray* host_plan = nullptr;
  require_host(context.get_execution_plan(&context, &host_plan), "list its nodes");
  const std::span<const int> plan = host::elements(host_plan);
  const auto delegation = std::make_shared<Delegation>();
  HostGraph& graph = delegation->graph;
  graph.set_description(describe_graph(context, plan));
  for (size_t i = 0; i < plan.size(); ++i) graph.operator_of[plan[i]] = i;

  const Claim claim = claim_nodes(context, graph);
  if (plugin.report) print_report(graph, claim);
  if (claim.nodes.empty()) return;
  const host::OwnedArray nodes(host::new_int_array(claim.nodes));
  const std::scoped_lock lock(plugin.mutex);
  delegation->threads = threads_for(plugin, context);
  weft_workspace* workspace = nullptr;
  require(weft_create_workspace(nullptr, &workspace));
  delegation->workspace = {workspace, weft_delete_workspace};
  delegation->options = plugin.options;
  delegation->options.scheduler = weft_get_scheduler(delegation->threads.get());
  delegation->options.workspace = workspace;
  plugin.in_progress = delegation;
  const host::Status status = context.replace_nodes(&context, kKernelRegistration, nodes.get(), &plugin.delegate);
  plugin.in_progress = nullptr;
  require_host(status, "hand its nodes over");
}

host::Status prepare_graph(host::Context* context, host::Delegate* delegate) {
  return host_call(context, [&] { delegate_graph(*context, *static_cast<Plugin*>(delegate->data)); });
}

bool truth_of(std::string_view key, std::string_view value) {
  if (value == "true" || value == "True" || value == "1") return true;
  if (value == "false" || value == "False" || value == "0") return false;
  refuse(key, " must be true or false, not \"", value, "\"");
}

void set_option(Plugin& plugin, std::string_view key, std::string_view value) {
  if (key == "num_threads") {
    size_t count = 0;
    const auto [end, error] = std::from_chars(value.data(), value.data() + value.size(), count);
    if (error != std::errc() || end != value.data() + value.size() || count > WEFT_MAX_THREADS) {
      refuse("num_threads must be a number from 0 to ", WEFT_MAX_THREADS, ", not \"", value, "\"");
    }
    plugin.thread_count = count;
  } else if (key == "report") {
    plugin.report = truth_of(key, value);
  } else if (key == "fp16_arithmetic") {
    plugin.options.fp16_arithmetic = truth_of(key, value);
  } else if (key == "yield_threadpool") {
    plugin.idle_spin_microseconds = truth_of(key, value) ? WEFT_NO_SPIN : 0;
  } else {
    refuse("there is no option \"", key,
           "\"; the options are num_threads, report, fp16_arithmetic and yield_threadpool");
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
