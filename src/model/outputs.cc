// Where the interpreter's results go. A segment writes straight into the caller's buffer, unless that could spoil an
// input that is still needed; the result is then copied there at the end.
#include <cstring>

#include "model/interpreter.h"

namespace weft::model {
namespace {

bool stores_alike(const Encoding& a, const Encoding& b) {
  const bool scaled = a.quantization.scale != 0 && b.quantization.scale != 0;
  return a.type == b.type && (!scaled || a == b);
}

}  // namespace

// Null if the result is to stay in the model's memory.
void* Interpreter::callers_buffer(size_t index, const weft_shape& shape, size_t bytes) {
  Delivery& delivery = deliveries_[index];
  if (std::exchange(delivery.asked, true)) return delivery.data;
  const weft_model_output& output = call_->outputs[index];
  const Port& port = network_.signatures[call_->signature].outputs[index];
  if (output.data && output.capacity < bytes) {
    invalid("the output ", quoted_name(port.name), " has shape ", shape, " and needs ", bytes,
            " bytes, but its buffer has ", output.capacity);
  }
  delivery.data = output.data;
  if (!output.data && call_->provide) {
    weft_set_last_error(nullptr);
    const weft_status status = call_->provide(call_->context, index, &shape, bytes, &delivery.data);
    if (status != WEFT_OK || (!delivery.data && bytes != 0)) {
      const std::string_view reason = weft_last_error();
      throw Error(status != WEFT_OK ? status : WEFT_INVALID_ARGUMENT,
                  sentence("no buffer was provided for the output ", quoted_name(port.name), reason.empty() ? "" : ": ",
                           reason));
    }
  }
  return delivery.data;
}

size_t Interpreter::count_overlaps(const void* data, size_t bytes) const {
  const auto begin = reinterpret_cast<uintptr_t>(data);
  size_t count = 0;
  for (const Range& input : input_ranges_) count += std::max(begin, input.begin) < std::min(begin + bytes, input.end);
  return count;
}

Buffer Interpreter::buffer_for(const Segment::Output& output) {
  const Buffer* old = output.updated_slot == Segment::kNoSlot ? nullptr : &slots_[output.updated_slot].buffer;
  const bool may_overwrite = old && old->is_only_reference();
  const size_t index = output.slot == Segment::kNoSlot ? kNoOutput : destinations_[output.slot];
  if (index != kNoOutput &&
      stores_alike(output.encoding, network_.signatures[call_->signature].outputs[index].type.encoding)) {
    if (const void* data = callers_buffer(index, output.shape, output.bytes)) {
      const size_t overlaps = count_overlaps(data, output.bytes);
      if (overlaps == 0) return pool_.borrow(data);
      if (overlaps == 1 && may_overwrite && old->data() == data) return *old;
    }
  }
  const bool fits = may_overwrite && !old->is_borrowed() && old->capacity() >= output.bytes;
  return fits ? *old : pool_.take(output.bytes);
}

// The output in its port's encoding.
Slot Interpreter::result_for(size_t output) {
  const Signature& signature = network_.signatures[call_->signature];
  const TensorIndex tensor = network_.graphs[signature.graph].outputs[output];
  const Encoding& encoding = signature.outputs[output].type.encoding;
  const Slot& value = value_of(tensor);
  if (!value.is_set()) damaged("nothing writes the output ", quoted_name(signature.outputs[output].name));
  if (stores_alike(value.encoding, encoding)) return value;

  EntryPoint& entry = conversions_[{call_->signature, output}];
  Segment* segment = find_segment(entry);
  if (!segment) segment = keep_segment(entry, Segment::convert(structure_, tensor, encoding, slots_, options_));
  invoke(*segment);
  return {encoding, value.shape, std::move(results_[0])};
}

void Interpreter::deliver_outputs() {
  for (size_t i = 0; i < deliveries_.size(); ++i) {
    Slot& result = deliveries_[i].result;
    result = result_for(i);
    const size_t bytes = result.bytes();
    const void* data = callers_buffer(i, result.shape, bytes);
    if (!result.buffer.is_borrowed() || result.buffer.data() == data) continue;
    // It lies in one of the caller's buffers, which may be gone later, or written by the copies below.
    const Buffer borrowed = std::exchange(result.buffer, pool_.take(bytes));
    if (bytes != 0) std::memcpy(result.buffer.data(), borrowed.data(), bytes);
  }
  held_results_.reserve(deliveries_.size());

  // Nothing fails from here on.
  held_results_.clear();
  for (size_t i = 0; i < deliveries_.size(); ++i) {
    Delivery& delivery = deliveries_[i];
    const uint8_t* source = delivery.result.buffer.data();
    if (delivery.data && delivery.data != source) std::memcpy(delivery.data, source, delivery.result.bytes());
    call_->outputs[i].shape = delivery.result.shape;
    call_->outputs[i].result = delivery.data ? delivery.data : source;
    if (!delivery.data) held_results_.push_back(std::move(delivery.result));
  }
}

}  // namespace weft::model
