#include "binding/turns.h"

#include <pthread.h>
#include <unistd.h>

#include <chrono>
#include <unordered_set>

namespace weft::python {
namespace {

constexpr std::chrono::milliseconds kTimeBetweenLooksForInterrupts{20};

unsigned long main_thread_id = 0;

struct AllModels {
  std::mutex mutex;
  std::unordered_set<std::timed_mutex*> turns;
};

// Never destroyed, since a model may outlive the library's static objects.
AllModels& all_models() {
  static auto* all = new AllModels;
  return *all;
}

void before_fork() {
  all_models().mutex.lock();
  for (std::timed_mutex* turn : all_models().turns) turn->lock();
}

void after_fork() {
  for (std::timed_mutex* turn : all_models().turns) turn->unlock();
  all_models().mutex.unlock();
}

void after_fork_in_child() {
  main_thread_id = PyThread_get_thread_ident();
  after_fork();
}

}  // namespace

void prepare_for_forks(unsigned long main_thread) {
  main_thread_id = main_thread;
  if (pthread_atfork(before_fork, after_fork, after_fork_in_child) != 0) throw std::bad_alloc();
}

bool on_main_thread() { return PyThread_get_thread_ident() == main_thread_id; }

WithoutGil::~WithoutGil() {
  try {
    PyEval_RestoreThread(state_);
  } catch (...) {
    // Python is exiting, and ends this daemon thread by unwinding it, which would abort the process.
    while (true) pause();
  }
}

Turns::Turns() {
  const std::lock_guard lock(all_models().mutex);
  all_models().turns.insert(&mutex_);
}

Turns::~Turns() {
  const std::lock_guard lock(all_models().mutex);
  all_models().turns.erase(&mutex_);
}

std::unique_lock<std::timed_mutex> Turns::take(const InterruptWatch& watch) {
  std::unique_lock turn(mutex_, std::try_to_lock);
  while (!turn && !turn.try_lock_for(kTimeBetweenLooksForInterrupts)) watch.check();
  return turn;
}

}  // namespace weft::python
