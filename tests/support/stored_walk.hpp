#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "rung/analysis.hpp"
#include "rung/experiment.hpp"

// A small stored experiment, and ways to see what it left on the disk.

namespace rung::test {

/// A model whose every loss depends on all steps before it, so that a wrong restore shows.
struct Walk {
  Result advance(const Trial& trial);
  void save(const std::filesystem::path& dir) const;
  void restore(const std::filesystem::path& dir);

  std::int64_t steps = 0;
  std::int64_t position = 0;
};

/// A function that walks until it is stopped. `before_step` sees the number of the step to come.
AnyTrainable walker(std::function<void(Trial&, std::int64_t step)> before_step = {});

/// Three walks of six steps, one at a time, with a checkpoint every two, in `local_dir / "walk"`.
/// It resumes.
Experiment stored_walk(const std::filesystem::path& local_dir);

/// Runs the experiment with a walker that cancels it in this step, which is finished and saved.
Analysis cancel_walk_at(Experiment experiment, TrialId id, std::int64_t step);

enum class Checkpoints { Compared, Ignored };

/// The trials, histories and files of the experiment in `dir`, a fact to a line, without the
/// times, places, process ids and attempt counters that an interruption changes.
std::string outcome_of(const std::filesystem::path& dir,
                       Checkpoints checkpoints = Checkpoints::Compared);

/// Every file's content by its relative path, except SQLite's index of its log, which holds no data
/// and which readers write to.
std::map<std::string, std::string> contents_under(const std::filesystem::path& dir);

testing::AssertionResult fails_to_store(std::string_view words, const std::function<void()>& act);

}  // namespace rung::test

/// Expects the expression to throw a `StorageError` whose message has these words.
#define EXPECT_STORAGE_ERROR(words, ...) \
  EXPECT_TRUE(::rung::test::fails_to_store(words, [&] { static_cast<void>(__VA_ARGS__); }))
