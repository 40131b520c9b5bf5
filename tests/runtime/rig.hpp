#pragma once

// What the tests of whole runs are built from.

#include <gtest/gtest.h>

#include <chrono>
#include <condition_variable>
#include <filesystem>
#include <fstream>
#include <functional>
#include <mutex>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "rung/rung.hpp"
#include "support/patience.hpp"

namespace rung::rig {

/// A count that threads can wait for. Unlike a latch, it fails a test that would hang.
class Tally {
 public:
  void add() {
    const std::scoped_lock lock(mutex_);
    ++count_;
    changed_.notify_all();
  }

  void await(int count = 1) {
    std::unique_lock lock(mutex_);
    if (!changed_.wait_for(lock, test::patience, [&] { return count_ >= count; })) {
      ADD_FAILURE() << "waited in vain for " << count << ", and got " << count_;
    }
  }

  /// Returns once this many threads have come.
  void meet(int count) {
    add();
    await(count);
  }

  int count() const {
    const std::scoped_lock lock(mutex_);
    return count_;
  }

 private:
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  int count_ = 0;
};

/// Lines that any thread may add.
class Tape {
 public:
  void add(std::string line) {
    const std::scoped_lock lock(mutex_);
    lines_.push_back(std::move(line));
  }
  void add(const std::string& what, std::int64_t number) {
    add(what + ' ' + std::to_string(number));
  }

  std::vector<std::string> lines() const {
    const std::scoped_lock lock(mutex_);
    return lines_;
  }

 private:
  mutable std::mutex mutex_;
  std::vector<std::string> lines_;
};

/// Blocks like a step that is too long to wait for.
inline void await_stop(const Trial& trial) {
  Tally stopped;
  const std::stop_callback on_stop(trial.stop_token(), [&stopped] { stopped.add(); });
  stopped.await();
}

/// A made-up machine, so that no test depends on the real one.
inline ExecutionOptions on_cpus(double count) { return {.pool = ResourcePool({.cpu = count})}; }

inline StopOptions after_steps(double count) {
  return {.at_least = {{"training_iteration", count}}};
}

inline Saver saver_of(int count) {
  return [count](const std::filesystem::path& dir) { std::ofstream(dir / "count") << count; };
}

/// -1 if the directory holds no count.
inline int count_in(const std::filesystem::path& dir) {
  int count = -1;
  std::ifstream(dir / "count") >> count;
  return count;
}

using StepFunction = std::function<Result(Trial& trial, int count)>;

/// Counts its steps from 1 and reports them as `count`, but cannot save.
class Forgetful : public Trainable {
 public:
  explicit Forgetful(StepFunction make_result = {}) : make_result_(std::move(make_result)) {}

  Result step() override {
    ++count_;
    return (make_result_ ? make_result_(trial(), count_) : Result()).set("count", count_);
  }

 protected:
  int count_ = 0;

 private:
  StepFunction make_result_;
};

class Stepper final : public Forgetful {
 public:
  using Forgetful::Forgetful;

  void save(const std::filesystem::path& dir) override { saver_of(count_)(dir); }
  void restore(const std::filesystem::path& dir) override { count_ = count_in(dir); }
  void export_model(const std::filesystem::path& dir) override { saver_of(-count_ * 10)(dir); }
};

inline AnyTrainable stepper(StepFunction make_result = {}) {
  return trainable<Stepper>(std::move(make_result));
}

/// Each trial reports its own row as `loss`, and is done at the end of it. A null is left out.
inline AnyTrainable curves(std::vector<Value::List> rows) {
  return stepper([rows = std::move(rows)](Trial& trial, int count) {
    const Value::List& row = rows.at(static_cast<std::size_t>(trial.id()));
    const Value& loss = row.at(static_cast<std::size_t>(count - 1));
    Result result{{"done", count == std::ssize(row)}};
    return loss.is_null() ? result : result.set("loss", loss);
  });
}

/// One field of each result, or null.
inline Value::List column(const std::vector<Result>& results, std::string_view key) {
  Value::List values;
  for (const Result& result : results) {
    values.push_back(result.find(key).value_or(Value()));
  }
  return values;
}

inline std::vector<TrialStatus> statuses(const Analysis& analysis) {
  std::vector<TrialStatus> all;
  for (const TrialInfo& trial : analysis.trials()) {
    all.push_back(trial.status);
  }
  return all;
}

/// The counts in a trial's checkpoints, read from the disk. No other checkpoint may be there.
inline std::vector<int> saved_counts(const Analysis& analysis, TrialId id = 0) {
  std::vector<int> counts;
  for (const CheckpointInfo& checkpoint : analysis.trial(id).checkpoints) {
    counts.push_back(count_in(checkpoint.path));
  }
  std::size_t on_disk = 0;
  std::error_code absent;
  for (const auto& entry : std::filesystem::directory_iterator(analysis.dir(id), absent)) {
    on_disk += entry.path().filename().string().find("checkpoint_") != std::string::npos ? 1U : 0U;
  }
  EXPECT_EQ(on_disk, counts.size());
  return counts;
}

/// Thrown by a test's own code, and derived from nothing.
struct Oops {};

}  // namespace rung::rig
