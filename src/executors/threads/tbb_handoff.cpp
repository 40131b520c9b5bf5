#include "executors/threads/tbb_handoff.hpp"

#include <oneapi/tbb/global_control.h>
#include <pthread.h>

#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <exception>
#include <mutex>
#include <set>

namespace rung::detail {
namespace {

/// Work that a worker may take. It lives on the stack of the thread that offers it.
struct Offer {
  const std::function<void()>& work;
  std::condition_variable finished = {};
  bool is_done = false;
  std::exception_ptr error = {};
};

/// oneTBB's workers belong to the process, so all runs keep one account of them.
struct WorkerAccount {
  /// It also guards each `Offer`.
  std::mutex mutex;
  /// The workers that do offered work, and those that are left free to help it.
  std::size_t booked = 0;
  std::set<Offer*> untaken;
};

WorkerAccount& worker_account() {
  // It is never destroyed, since the task of a withdrawn offer may run while the process exits.
  static auto* const account = new WorkerAccount;
  return *account;
}

std::size_t stack_size_in(pthread_attr_t& attributes) {
  std::size_t bytes = 0;
  ::pthread_attr_getstacksize(&attributes, &bytes);
  ::pthread_attr_destroy(&attributes);
  return bytes;
}

/// Workers that the host started have a smaller one, which a trial could overflow.
bool has_usual_stack() {
  pthread_attr_t attributes;
  return ::pthread_getattr_np(::pthread_self(), &attributes) == 0 &&
         stack_size_in(attributes) >= usual_stack_size();
}

/// `offered` lies in the task's memory. It is a reference so that it is read under the mutex, which
/// ThreadSanitizer can see. It is followed only if the offer has not been withdrawn.
void take_offer(Offer* const& offered) {
  if (thread_local const bool is_fit = has_usual_stack(); !is_fit) {
    return;
  }
  WorkerAccount& account = worker_account();
  std::unique_lock lock(account.mutex);
  if (account.untaken.erase(offered) == 0) {
    return;
  }
  Offer& offer = *offered;
  lock.unlock();
  try {
    offer.work();
  } catch (...) {
    offer.error = std::current_exception();
  }
  lock.lock();
  offer.is_done = true;
  offer.finished.notify_one();
}

/// Returns whether a worker has done the work.
bool make_offer(Offer& offer, tbb::task_arena& arena, std::size_t threads) {
  // An idle worker comes far sooner. One that the host keeps busy may not come at all.
  constexpr std::chrono::milliseconds time_to_come(2);
  // The limit counts one thread that is no worker. One more is left for tasks that the host or a
  // trial enqueues, which no waiting thread would run.
  const std::size_t limit =
      tbb::global_control::active_value(tbb::global_control::max_allowed_parallelism);
  WorkerAccount& account = worker_account();
  std::unique_lock lock(account.mutex);
  if (account.booked + threads + 2 > limit) {
    return false;
  }
  arena.enqueue([offered = &offer] { take_offer(offered); });
  account.untaken.insert(&offer);
  account.booked += threads;
  const auto is_done = [&] { return offer.is_done; };
  if (!offer.finished.wait_for(lock, time_to_come, is_done) && account.untaken.erase(&offer) == 0) {
    offer.finished.wait(lock, is_done);
  }
  account.booked -= threads;
  return offer.is_done;
}

}  // namespace

std::size_t usual_stack_size() {
  pthread_attr_t attributes;
  return ::pthread_getattr_default_np(&attributes) == 0 ? stack_size_in(attributes) : 0;
}

void TbbHandoff::run(const std::function<void()>& work) {
  Offer offer{.work = work};
  if (!make_offer(offer, arena_, static_cast<std::size_t>(threads_))) {
    work();
  } else if (offer.error) {
    std::rethrow_exception(offer.error);
  }
}

}  // namespace rung::detail
