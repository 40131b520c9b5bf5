#pragma once

#include <algorithm>
#include <list>
#include <map>
#include <memory>
#include <mutex>

namespace rung::rl::detail {

/// Reuses objects that leave memory behind for good, such as threads and CUDA streams. It makes one
/// only when all are in use, and hands out the oldest free one, so that a trial gets the same
/// objects as the trial before it.
template <class Object>
class ObjectPool {
 public:
  /// The object returns to the pool with the last copy of the pointer, which must not outlive the
  /// pool.
  template <class Make>
  std::shared_ptr<Object> acquire(const Make& make) {
    std::unique_lock lock(mutex_);
    auto place = std::ranges::find(places_, false, &Place::is_in_use);
    if (place == places_.end()) {
      place = places_.insert(place, Place{make()});
    }
    place->is_in_use = true;
    lock.unlock();
    return {&place->object, [this, place](Object* /*object*/) {
              const std::scoped_lock releasing(mutex_);
              place->is_in_use = false;
            }};
  }

 private:
  struct Place {
    Object object;
    bool is_in_use = false;
  };

  std::mutex mutex_;
  std::list<Place> places_;
};

/// The process-wide pool for that key. It is never destroyed, since threads may outlive `main`.
template <class Object, class Key>
ObjectPool<Object>& object_pool_for(const Key& key) {
  struct Pools {
    std::mutex mutex;
    std::map<Key, ObjectPool<Object>> by_key;
  };
  static auto* const all = new Pools;
  const std::scoped_lock lock(all->mutex);
  return all->by_key[key];
}

}  // namespace rung::rl::detail
