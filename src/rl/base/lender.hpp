#pragma once

#include <algorithm>
#include <list>
#include <map>
#include <memory>
#include <mutex>

namespace rung::rl::detail {

/// Keeps things that are costly to have had many of. It makes one only when all are in use, and
/// lends the oldest that is free, so that a trial gets those that the one before it had.
template <class Thing>
class Lender {
 public:
  /// It comes back when the last copy of the pointer goes, which must be before the lender does.
  template <class Make>
  std::shared_ptr<Thing> borrow(const Make& make) {
    std::unique_lock lock(mutex_);
    auto place = std::ranges::find(places_, false, &Place::is_lent);
    if (place == places_.end()) {
      place = places_.insert(place, Place{make()});
    }
    place->is_lent = true;
    lock.unlock();
    return {&place->thing, [this, place](Thing* /*thing*/) {
              const std::scoped_lock giving_back(mutex_);
              place->is_lent = false;
            }};
  }

 private:
  struct Place {
    Thing thing;
    bool is_lent = false;
  };

  std::mutex mutex_;
  std::list<Place> places_;
};

/// The process's lender for that key. It is never destroyed, since threads may outlive `main`.
template <class Thing, class Key>
Lender<Thing>& lender_for(const Key& key) {
  struct Lenders {
    std::mutex mutex;
    std::map<Key, Lender<Thing>> by_key;
  };
  static auto* const all = new Lenders;
  const std::scoped_lock lock(all->mutex);
  return all->by_key[key];
}

}  // namespace rung::rl::detail
