#pragma once

#include <string>

#include "rung/scheduler.hpp"

namespace rung {

/// Runs every trial to its end, in order of creation.
class Fifo final : public Scheduler {
 public:
  std::string name() const override { return "FIFO"; }

  Decision decide(const TrialInfo& /*trial*/, const Result& /*result*/,
                  const TrialBoard& /*board*/) const override {
    return Decision::Continue;
  }
};

}  // namespace rung
