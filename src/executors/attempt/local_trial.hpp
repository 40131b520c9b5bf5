#pragma once

#include <utility>

#include "executors/attempt/attempt.hpp"
#include "executors/attempt/trial_base.hpp"

namespace rung::detail {

/// The `Trial` of code that runs in the driver's process. It must be gone before the attempt is
/// told how that code ended.
class LocalTrial final : public TrialBase {
 public:
  explicit LocalTrial(Attempt& running)
      : TrialBase(running.spec(), running.stop_token()), attempt_(running) {}
  ~LocalTrial() { attempt_.note(queries()); }

  const std::filesystem::path& dir() override { return attempt_.dir(); }
  void warn(std::string text) override { attempt_.warn(std::move(text)); }
  void reset_step_clock() override { attempt_.reset_step_clock(); }

 private:
  bool send_step(Result result, const Saver& save, const Saver& export_model) override {
    attempt_.note(queries());
    Attempt::Next next = attempt_.reported(std::move(result), static_cast<bool>(save));
    set_iteration(attempt_.iteration());
    if (next == Attempt::Next::Save) {
      next = attempt_.save(save, export_model);
    }
    return next == Attempt::Next::Step;
  }

  void send_returned(Result result) override { attempt_.returned(std::move(result)); }

  Attempt& attempt_;
};

}  // namespace rung::detail
