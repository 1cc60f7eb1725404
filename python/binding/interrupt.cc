#include "binding/interrupt.h"

#include <atomic>
#include <csignal>
#include <thread>

#include "client/error.h"

namespace weft::python {
namespace {

struct sigaction earlier_action;
std::atomic<bool> interrupted;
std::atomic<weft_model*> model_to_cancel;
std::atomic<int> cancels_under_way;  // The handler may run on any thread.

bool has_handler(const struct sigaction& action) {
  return action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN;
}

void on_interrupt(int number, siginfo_t* info, void* context) {
  if (!has_handler(earlier_action)) {
    // Only in the moment before the watch learns that it is not wanted.
    sigaction(number, &earlier_action, nullptr);
    raise(number);
    return;
  }
  if (earlier_action.sa_flags & SA_SIGINFO) {
    earlier_action.sa_sigaction(number, info, context);
  } else {
    earlier_action.sa_handler(number);
  }
  interrupted = true;
  ++cancels_under_way;
  if (weft_model* model = model_to_cancel) weft_cancel_model(model);
  --cancels_under_way;
}

}  // namespace

InterruptWatch::InterruptWatch(bool active) : active_(active) {
  if (!active_) return;
  interrupted = false;
  struct sigaction action {};
  action.sa_sigaction = on_interrupt;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  active_ = sigaction(SIGINT, &action, &earlier_action) == 0;
  if (!active_ || has_handler(earlier_action)) return;
  sigaction(SIGINT, &earlier_action, nullptr);
  active_ = false;
}

InterruptWatch::~InterruptWatch() {
  if (active_) sigaction(SIGINT, &earlier_action, nullptr);
}

void InterruptWatch::check() const {
  if (active_ && interrupted) throw client::Error("the run was interrupted", WEFT_CANCELLED);
}

InterruptWatch::Target::Target(const InterruptWatch& watch, weft_model* model) : active_(watch.active_) {
  if (active_) model_to_cancel = model;
}

InterruptWatch::Target::~Target() {
  if (!active_) return;
  model_to_cancel = nullptr;
  while (cancels_under_way != 0) std::this_thread::yield();
}

}  // namespace weft::python
