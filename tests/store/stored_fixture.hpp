#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <string>
#include <utility>

#include "rung/rung.hpp"
#include "support/scratch_dir.hpp"
#include "support/stored_walk.hpp"

namespace rung::test {

class Stored : public testing::Test {
 protected:
  static std::string undisturbed(Experiment experiment,
                                 Checkpoints checkpoints = Checkpoints::Compared) {
    const QuickDir other;
    experiment.storage.local_dir = other.path();
    return outcome_of(run(std::move(experiment)).dir(), checkpoints);
  }

  QuickDir scratch_;
  std::filesystem::path dir_ = scratch_.path() / "walk";
  Experiment walk_ = stored_walk(scratch_.path());
};

}  // namespace rung::test
