// How a Builder learns what a tensor holds: from the draft, by computing it, or by passing it in as a shape.
#include <cstring>
#include <unordered_map>
#include <unordered_set>

#include "model/builder.h"
#include "model/nodes.h"

namespace weft::model {
namespace {

// A dimension cannot be negative, so a carried value is shifted by half the range.
constexpr int64_t kCarrierBias = int64_t{1} << 30;

// Enough for a margin before and after every axis.
constexpr size_t kMostCarried = 2 * WEFT_MAX_RANK;

template <class Element, class Result>
std::vector<Result> widen_all(Bytes bytes) {
  const auto* first = reinterpret_cast<const Element*>(bytes.data());
  return std::vector<Result>(first, first + bytes.size() / sizeof(Element));
}

template <class T>
T only_element(const std::vector<T>& elements) {
  if (elements.size() != 1) invalid("an input must be one number, but has ", elements.size());
  return elements[0];
}

// Defines a step again in `builder`, on the values that `copies` has for its inputs, and adds its results there.
void replay(Builder::Step step, Builder& builder, std::unordered_map<weft_id, Value>& copies) {
  for (Value& x : step.inputs) x = x ? copies.at(x.id()) : x;
  std::vector<Encoding> encodings;
  encodings.reserve(step.outputs.size());
  for (const Value x : step.outputs) encodings.push_back(x.encoding());
  const Values results = builder.nodes(step.node, step.inputs, encodings);
  for (size_t i = 0; i < results.size(); ++i) copies[step.outputs[i].id()] = results[i];
}

}  // namespace

Bytes Value::bytes() const {
  const void* data = builder().contents(*this);
  return {static_cast<const uint8_t*>(data), byte_size(type(), peek_shape())};
}

Integers Value::integers() const {
  switch (type()) {
    case WEFT_I64: return widen_all<int64_t, int64_t>(bytes());
    case WEFT_I32: return widen_all<int32_t, int64_t>(bytes());
    case WEFT_I8:
    case WEFT_QI8: return widen_all<int8_t, int64_t>(bytes());
    case WEFT_U8:
    case WEFT_QU8:
    case WEFT_BOOL: return widen_all<uint8_t, int64_t>(bytes());
    default:
      if (is_float(type())) invalid("an input must hold integers, but is of type ", type());
      return cast(*this, WEFT_I32).integers();
  }
}

Integers Value::peek_integers() const {
  const void* data = nullptr;
  require(weft_pin_values(builder().draft_.get(), id_, &data, nullptr));  // The draft's pins do not count.
  if (!data || !is_index(type())) return integers();
  Integers values(element_count(peek_shape()));
  for (size_t i = 0; i < values.size(); ++i) values[i] = index_at(type(), data, i);
  return values;
}

std::vector<float> Value::reals() const {
  if (type() == WEFT_F32) return widen_all<float, float>(bytes());
  const bool scaled = encoding().quantization.scale != 0 || encoding().quantization.scales;
  return (scaled || is_half(type()) ? convert(*this, WEFT_F32) : cast(*this, WEFT_F32)).reals();
}

int64_t Value::integer() const { return only_element(integers()); }
float Value::real() const { return only_element(reals()); }

Builder::Ancestry Builder::ancestry(Value x, bool stop_at_twins) const {
  Ancestry found;
  std::unordered_set<weft_id> seen{x.id()};
  for (Values pending{x}; !pending.empty();) {
    const Value next = pending.back();
    pending.pop_back();
    const Entry& entry = entries_[next.id()];
    if (entry.known || entry.step == kNoStep || (stop_at_twins && entry.known_twin)) {
      found.leaves.push_back(next);
      continue;
    }
    found.steps.push_back(entry.step);
    // What cannot be carried is found out at its first large tensor, not at the start of the graph.
    if (stop_at_twins && !is_small(next)) break;
    for (const Value input : steps_[entry.step].inputs) {
      if (input && seen.insert(input.id()).second) pending.push_back(input);
    }
  }
  std::ranges::sort(found.steps);
  found.steps.erase(std::unique(found.steps.begin(), found.steps.end()), found.steps.end());
  return found;
}

const void* Builder::contents(Value x) {
  const weft_id id = x.id();
  const weft_tensor tensor = entries_[id].tensor;
  if (tensor.data) return tensor.data;
  if (tensor.role == WEFT_INPUT) {
    const bool empty = element_count(x.shape()) == 0;
    if (empty) return allocate(0);
    if (!may_look_ || !entries_[id].contents) throw NeedsValue();
    if (std::ranges::find(looked_at_, id) == looked_at_.end()) looked_at_.push_back(id);
    return entries_[id].contents;
  }
  if (entries_[id].contents) return entries_[id].contents;

  const void* data = nullptr;
  if (entries_[id].known) require(weft_pin_values(draft_.get(), id, &data, nullptr));
  if (data && !entries_[id].constant) pins_.push_back({id, 0, true});
  if (data) {
    const size_t bytes = byte_size(tensor.type, tensor.shape);
    data = std::memcpy(allocate(bytes), data, bytes);  // It must outlast the draft.
  } else {
    entries_[id].known = false;
    data = evaluate(x);
  }
  remembered_.push_back(id);
  return entries_[id].contents = data;
}

// Runs the nodes that lead to x in a runtime of their own.
const void* Builder::evaluate(Value x) {
  const size_t bytes = byte_size(x.type(), x.shape());
  if (bytes == 0) return allocate(0);
  if (const weft_loader loader = entries_[x.id()].tensor.loader; loader.load) {
    uint8_t* loaded = allocate(bytes);
    require(loader.load(loader.context, loaded, bytes));
    return loaded;
  }
  const Ancestry needed = ancestry(x, false);
  // What follows from a run's data is explained by that data, not by the file.
  Builder alone(x.is_constant() ? allowance_ : Allowance());
  std::unordered_map<weft_id, Value> copies;
  for (const Value leaf : needed.leaves) {
    weft_tensor tensor = entries_[leaf.id()].tensor;
    if (tensor.role != WEFT_CONSTANT) tensor.data = contents(leaf);
    tensor.name = nullptr;
    tensor.open_axes = 0;
    tensor.persistent = true;
    copies[leaf.id()] = alone.constant(tensor);
  }
  for (const size_t step : needed.steps) replay(steps_[step], alone, copies);
  if (x.is_constant()) allowance_ = alone.allowance_;

  const Finished done = alone.finish({copies.at(x.id())});
  const weft_binding result{done.outputs[0], allocate(bytes)};
  weft_runtime* runtime = nullptr;
  require(weft_create_runtime(done.subgraph.get(), nullptr, &runtime));
  const RuntimeHandle owner(runtime);
  require(weft_setup_runtime(runtime, 1, &result));
  require(weft_invoke_runtime(runtime));
  return result.data;
}

bool Builder::can_carry(int64_t value) { return value >= -kCarrierBias && value < kCarrierBias; }

weft_shape Builder::carrier_shape(int64_t value) { return {2, {0, static_cast<size_t>(value + kCarrierBias)}}; }

bool Builder::can_carry(const Ancestry& ancestry) {
  const auto is_carriable = [&](Value leaf) {
    const Entry& entry = entries_[leaf.id()];
    if (entry.known || entry.known_twin) return true;
    if (entry.tensor.role != WEFT_INPUT || !is_index(leaf.type())) return false;
    const size_t count = element_count(leaf.peek_shape());
    if (count > kMostCarried) return false;
    lacked_data_ |= count != 0 && !entry.contents;
    for (size_t i = 0; i < count; ++i) {
      if (!entry.contents || !can_carry(index_at(leaf.type(), entry.contents, i))) return false;
    }
    return true;
  };
  const auto is_light = [&](size_t index) {
    const Step& step = steps_[index];
    return step.node.op != WEFT_OP_CUSTOM && std::ranges::all_of(step.outputs, [&](Value x) { return is_small(x); });
  };
  return std::ranges::all_of(ancestry.steps, is_light) && std::ranges::all_of(ancestry.leaves, is_carriable);
}

Value Builder::carry(Value source) {
  const Integers dims = source.dims();
  const size_t count = source.elements();
  Values elements{integers({})};
  for (size_t i = 0; i < count; ++i) {
    const int64_t value = index_at(source.type(), entries_[source.id()].contents, i);
    const Value carrier = input(WEFT_U8, carrier_shape(value));
    carriers_.push_back({carrier.id(), source.id(), i});
    elements.push_back(size_of(carrier, 1));
  }
  const Value unbiased = concatenate(elements, 0) - static_cast<double>(kCarrierBias);
  return reshape(cast(unbiased, source.type()), dims);
}

Value Builder::known(Value x) {
  if (!x || x.is_known()) return x;
  if (const Value twin = entries_[x.id()].known_twin) return twin;
  if (const Ancestry needed = ancestry(x, true); !x.is_constant() && can_carry(needed)) {
    std::unordered_map<weft_id, Value> twins;
    for (const Value leaf : needed.leaves) {
      const Value twin = leaf.is_known() ? leaf : entries_[leaf.id()].known_twin;
      twins[leaf.id()] = twin ? twin : carry(leaf);
    }
    for (const size_t step : needed.steps) replay(steps_[step], *this, twins);
    for (const auto& [id, twin] : twins) {
      if (!twin.is_known()) continue;
      entries_[id].known_twin = twin;
      remembered_.push_back(id);
    }
    if (const Value twin = entries_[x.id()].known_twin) return twin;
  }
  const Bytes seen = x.bytes();
  return copy_constant(x.encoding(), x.shape(), seen.data(), seen.size());
}

}  // namespace weft::model
