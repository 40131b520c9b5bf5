#include "executors/attempt/trial_base.hpp"

#include "core/base/result_access.hpp"

namespace rung::detail {

// A trial with no other state may carry on from its iteration alone.
std::int64_t TrialBase::iteration() const {
  has_asked_position_ = true;
  return spec_.iteration;
}

const std::optional<std::filesystem::path>& TrialBase::restore_dir() const {
  has_asked_position_ = true;
  return spec_.restore_dir;
}

bool TrialBase::stop_requested() const {
  const bool is_requested = stop_.stop_requested();
  if (is_requested) {
    may_heed_stop_ = true;
  }
  return is_requested;
}

std::stop_token TrialBase::stop_token() const {
  may_heed_stop_ = true;
  return stop_;
}

void TrialBase::deliver_returned(Result result) {
  if (is_dismissed_) {
    send_returned(std::move(result));
  } else {
    deliver(has_stepped_ ? at_iteration(std::move(result), spec_.iteration) : std::move(result), {},
            {});
  }
}

bool TrialBase::deliver(Result result, const Saver& save, const Saver& export_model) {
  if (!is_dismissed_) {
    has_stepped_ = true;
    is_dismissed_ = !send_step(std::move(result), save, export_model);
  }
  return !is_dismissed_;
}

}  // namespace rung::detail
