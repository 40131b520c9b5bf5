#include "core/engine/read_watch.hpp"

#include <fmt/core.h>

#include <atomic>
#include <string>
#include <utility>

#include "core/base/config_access.hpp"
#include "core/base/paths.hpp"
#include "core/space/resolve.hpp"
#include "core/text/strings.hpp"

namespace rung::detail {

class ReadWatch::Reads final : public ReadObserver {
 public:
  explicit Reads(std::vector<std::string> paths)
      : paths_(std::move(paths)), is_read_(paths_.size()), unread_(paths_.size()) {}

  void on_read(std::string_view path) override {
    if (any_unread()) {
      visit_overlapping(paths_, path, [this](std::size_t index) {
        if (!is_read(index)) {
          mark(index);
        }
      });
    }
  }

  void mark(std::size_t index) {
    if (!is_read_[index].exchange(true)) {
      --unread_;
    }
  }

  bool any_unread() const { return unread_.load(std::memory_order_relaxed) > 0; }
  bool is_read(std::size_t index) const { return is_read_[index].load(std::memory_order_relaxed); }
  const std::vector<std::string>& paths() const { return paths_; }

 private:
  std::vector<std::string> paths_;
  std::vector<std::atomic<bool>> is_read_;
  std::atomic<std::size_t> unread_;
};

ReadWatch::ReadWatch(Space space)
    : space_(std::move(space)),
      reads_(std::make_shared<Reads>(SpaceAccess::layout(space_).varied_paths)),
      chances_(reads_->paths().size()) {}

Config ReadWatch::watched(const Config& config) const {
  return reads_->any_unread() ? ConfigAccess::observed(config, reads_) : config;
}

void ReadWatch::count_chance(const Config& config) {
  for (std::size_t i = 0; i < chances_.size() && reads_->any_unread(); ++i) {
    if (!reads_->is_read(i) && config.contains(reads_->paths()[i])) {
      ++chances_[i].count;
      chances_[i].example = config;
    }
  }
}

std::vector<event::Warned> ReadWatch::take_due(bool is_last_chance) {
  const int enough = is_last_chance ? 1 : 20;
  std::vector<event::Warned> due;
  for (std::size_t i = 0; i < chances_.size() && reads_->any_unread(); ++i) {
    if (chances_[i].count < enough || reads_->is_read(i)) {
      continue;
    }
    // A parameter that only steers others has its effect without the trainable.
    note_dependencies(SpaceAccess::layout(space_), chances_[i].example, reads_);
    if (!reads_->is_read(i)) {
      reads_->mark(i);
      const std::string& path = reads_->paths()[i];
      due.push_back({.subject = "unread " + path,
                     .text = fmt::format("the parameter {} is varied, but no trial has read it; "
                                         "check its spelling, or take it out of the space",
                                         in_quotes(path))});
    }
  }
  return due;
}

}  // namespace rung::detail
