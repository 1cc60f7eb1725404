#include "subgraph/plan/folder.h"

#include <algorithm>

#include "base/system/system.h"
#include "subgraph/graph/evaluate.h"
#include "subgraph/graph/last_error.h"

namespace weft {
namespace {

// Below this, the call to the system costs more than the pages are worth.
constexpr size_t kLeastDroppedBytes = size_t{32} << 10;

// For a folded node, whose inputs are at hand and whose weights are used once.
class PassingPacker final : public Packer {
 public:
  explicit PassingPacker(const Target& target) : Packer(target) {}

  Buffer pack(unsigned /*inputs*/, const Digest& /*recipe*/, size_t bytes,
              const std::function<void(std::byte*)>& fill) override {
    Buffer packed = target.allocator.allocate(bytes);
    fill(packed.data());
    return packed;
  }
  int64_t measure(unsigned /*inputs*/, const Digest& /*recipe*/, const std::function<int64_t()>& find) override {
    return find();
  }
};

}  // namespace

Folder::Folder(Graph& graph, std::span<const Node> folds, std::span<const Node* const> readers, const Target& target)
    : graph_(graph), folds_(folds), target_(target), uses_(graph.values.size()), pending_(folds.size()) {
  // A constant is computed once, so it may as well be precise. Its bits must also follow from its identity alone.
  target_.fp16_arithmetic = false;
  target_.precision = WEFT_PRECISION_FP32;
  target_.disabled_optimizations = WEFT_OPTIMIZE_ALL;
  const auto count_reads = [&](const Node& node) {
    for (const ValueId id : node.inputs) {
      if (id != kNoValue) ++uses_[id].readers_left;
    }
  };
  for (const Node* reader : readers) count_reads(*reader);
  for (auto n = static_cast<uint32_t>(folds.size()); n-- > 0;) {
    for (const ValueId id : folds[n].outputs) uses_[id].fold = n;
    pending_[n] = has_readers(folds[n]);
    if (pending_[n]) count_reads(folds[n]);
  }
}

const Node* Folder::producer(ValueId id) const { return uses_[id].fold == kNoFold ? nullptr : &folds_[uses_[id].fold]; }

bool Folder::can_supply(ValueId id) const {
  return graph_.values[id].data || graph_.values[id].loader.load || producer(id);
}

bool Folder::has_readers(const Node& fold) const {
  return std::ranges::any_of(fold.outputs, [&](ValueId id) { return uses_[id].readers_left != 0; });
}

void Folder::supply(const Node& reader, size_t input) {
  const ValueId id = input < reader.inputs.size() ? reader.inputs[input] : kNoValue;
  if (id == kNoValue) return;
  for (const uint32_t fold : claim_folds_for(id)) evaluate(folds_[fold]);
  load(reader, input);
}

void Folder::load(const Node& reader, size_t input) {
  Value& value = graph_.values[reader.inputs[input]];
  if (value.data || !value.loader.load || value.bytes() == 0) return;
  value.storage = target_.allocator.allocate(value.bytes());
  value.data = value.storage.data();
  uses_[reader.inputs[input]].is_temporary = true;
  if (const Fault fault = call_host(value.loader.load, value.loader.context, value.storage.data(), value.bytes())) {
    throw SupplyFailure{{fault.code, {reader.label(), ": loading input ", input, ": ", fault.cause}}};
  }
}

// Those that must run for the value to have data, in order. A chain of them may be too long for recursion.
std::vector<uint32_t> Folder::claim_folds_for(ValueId id) {
  std::vector<uint32_t> claimed;
  const auto claim = [&](ValueId wanted) {
    if (wanted == kNoValue || graph_.values[wanted].data || !producer(wanted) || !pending_[uses_[wanted].fold]) return;
    pending_[uses_[wanted].fold] = false;
    claimed.push_back(uses_[wanted].fold);
  };
  claim(id);
  for (size_t next = 0; next < claimed.size();) {
    for (const ValueId input : folds_[claimed[next++]].inputs) claim(input);
  }
  std::ranges::sort(claimed);
  return claimed;
}

void Folder::evaluate(const Node& fold) {
  for (size_t i = 0; i < fold.inputs.size(); ++i) {
    if (fold.inputs[i] != kNoValue) load(fold, i);
  }
  Node node = fold;
  if (node.kind->pack) {
    PassingPacker packer(target_);
    Packing packing = node.kind->pack(NodeView(graph_, node), packer);
    node.packed = std::move(packing.weights);
    node.packed_inputs = packing.inputs;
  }
  std::vector<Value> before;
  for (const ValueId id : node.outputs) before.push_back(graph_.values[id]);
  if (Status status = evaluate_node(graph_, node, target_); !status.ok()) throw SupplyFailure{std::move(status)};

  for (size_t i = 0; i < node.outputs.size(); ++i) {
    const ValueId id = node.outputs[i];
    // One of several outputs may have come from the store already.
    if (before[i].data) graph_.values[id] = before[i];
    uses_[id].is_temporary = !before[i].data;
    if (uses_[id].readers_left == 0) release(id);
  }
  for (const ValueId id : node.inputs) done_reading(id);
  finish(node.inputs);
}

void Folder::done_reading(ValueId id) const {
  if (id == kNoValue) return;
  const Value& value = graph_.values[id];
  if (value.mapped && value.data && value.bytes() >= kLeastDroppedBytes) {
    os::drop_mapped_pages(value.data, value.bytes());
  }
}

void Folder::finish(std::span<const ValueId> inputs) {
  std::vector<ValueId> reads(inputs.begin(), inputs.end());
  while (!reads.empty()) {
    const ValueId id = reads.back();
    reads.pop_back();
    if (id == kNoValue || --uses_[id].readers_left != 0) continue;
    release(id);
    // A fold that was never needed stops being a reader too.
    const Node* fold = producer(id);
    if (!fold || !pending_[uses_[id].fold] || has_readers(*fold)) continue;
    pending_[uses_[id].fold] = false;
    reads.insert(reads.end(), fold->inputs.begin(), fold->inputs.end());
  }
}

void Folder::release(ValueId id) {
  if (!uses_[id].is_temporary) return;
  graph_.values[id].data = nullptr;
  graph_.values[id].storage = {};
}

}  // namespace weft
