#include "onnx/provider/lanes.h"

#include "onnx/provider/threads.h"

namespace weft::onnx {

void Lanes::Giver::operator()(Lane* lane) const {
  const std::scoped_lock lock(lanes->mutex_);
  lanes->free_.push_back(lane);
}

Lanes::Lease Lanes::take(const host::KernelContext& context) {
  const std::scoped_lock lock(mutex_);
  if (free_.empty()) {
    auto lane = std::make_unique<Lane>();
    weft_workspace* workspace = nullptr;
    model::require(weft_create_workspace(nullptr, &workspace));
    lane->workspace.reset(workspace);
    free_.reserve(all_.size() + 1);
    free_.push_back(all_.emplace_back(std::move(lane)).get());
  }
  Lane* lane = free_.back();
  free_.pop_back();
  lane->context = &context;
  return {lane, {this}};
}

weft_model_options Lanes::options_for(Lane& lane) {
  const std::scoped_lock lock(mutex_);
  if (thread_count_ == 0) thread_count_ = options_.thread_count.value_or(0);
  if (thread_count_ == 0) thread_count_ = count_host_threads(*lane.context);
  weft_model_options options = options_.for_model();
  options.runtime.scheduler = host_scheduler(&lane.context, thread_count_);
  options.runtime.workspace = lane.workspace.get();
  return options;
}

}  // namespace weft::onnx
