// Lets Ctrl-C end a run. Python's own handler only notes a signal, for when the main thread is back in the interpreter.
#pragma once

#include "weft_model.h"

namespace weft::python {

// While this lives, SIGINT goes to the handler that was there before, and then cancels the run of the target.
// Only the main thread may have an active one.
class InterruptWatch {
 public:
  explicit InterruptWatch(bool active);
  InterruptWatch(const InterruptWatch&) = delete;
  InterruptWatch& operator=(const InterruptWatch&) = delete;
  ~InterruptWatch();

  // Throws an Error of WEFT_CANCELLED if the signal has come.
  void check() const;

  // For as long as the run of that model is this thread's own.
  class Target {
   public:
    Target(const InterruptWatch& watch, weft_model* model);
    Target(const Target&) = delete;
    Target& operator=(const Target&) = delete;
    ~Target();

   private:
    bool active_;
  };

 private:
  bool active_;
};

}  // namespace weft::python
