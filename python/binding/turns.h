// How Python's threads, and its forks, share a model.
#pragma once

#include <Python.h>

#include <mutex>

#include "binding/interrupt.h"

namespace weft::python {

// Once, on import. `main_thread` is Python's identifier for it.
void prepare_for_forks(unsigned long main_thread);
bool on_main_thread();

// Releases the GIL while it lives.
class WithoutGil {
 public:
  WithoutGil() : state_(PyEval_SaveThread()) {}
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil();

 private:
  PyThreadState* state_;
};

// Gives a model to one thread at a time. A fork takes a turn at every model, so that the child finds none in the middle
// of a run. The forking thread has the GIL, so no thread may ask for the GIL during its turn.
class Turns {
 public:
  Turns();
  Turns(const Turns&) = delete;
  Turns& operator=(const Turns&) = delete;
  ~Turns();

  // Waits without the GIL, unless the watch ends that.
  std::unique_lock<std::timed_mutex> take(const InterruptWatch& watch);

 private:
  std::timed_mutex mutex_;
};

}  // namespace weft::python
