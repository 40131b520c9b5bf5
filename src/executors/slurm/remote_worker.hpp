#pragma once

#include <filesystem>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "executors/workers/channel.hpp"
#include "executors/workers/worker.hpp"
#include "os/process/countdown.hpp"
#include "rung/error.hpp"
#include "session/pool.hpp"

namespace rung::detail {

/// The agent is out of reach, through no fault of its trial.
class AgentLost : public Error {
 public:
  using Error::Error;
};

/// A file in the experiment's directory, by which a node shows that it shares that.
struct SharedToken {
  std::filesystem::path file;
  std::string text;
};

struct Site {
  std::string node = {};
  std::string address = {};
  /// As `JOB.STEP`.
  std::string step = {};
  /// Why no trial can run there, if so.
  std::string fault = {};
  /// Its CUDA_VISIBLE_DEVICES, which not every cluster sets.
  std::string devices = {};
};

/// The driver's end of an agent, and through it of one worker after another. Whatever waits for an
/// answer may throw `AgentLost`.
class RemoteWorker final : public Worker {
 public:
  RemoteWorker(ChildOptions srun, const SharedToken& token, double lease_seconds);

  /// Whether the agent has started by then. `site` is set from then on.
  bool await_greeting(double seconds);
  const Site& site() const { return site_; }
  /// Whether the agent has said that its worker is gone.
  bool has_left() const { return has_left_; }
  /// For the end of an error: what srun and the agent have printed.
  std::string last_words();

  /// Makes sure of a worker on these devices, and returns whether it is a new one.
  bool prepare(const Resources& resources, const std::vector<int>& gpus, int node);
  /// Takes what has come in meanwhile.
  void catch_up();
  /// Any thread may call this. It never waits.
  void beat();
  /// Tells the agent to end, which gives its job or step back.
  void dismiss();
  void see_off(double patience_seconds);

  std::int64_t pid() const override { return pid_; }
  void send(const Value& message) override;
  void request_stop(std::int64_t serial) override;
  std::optional<Value> receive(ChildOutput& output, std::optional<double> timeout_seconds) override;
  void drain(ChildOutput& /*output*/) override {}
  std::optional<ChildEnding> ending() const override { return ending_; }
  void kill(ChildOutput& output) override;

 private:
  void order(const Value& frame);
  /// Whether anything came from the agent.
  bool read(double seconds);
  std::optional<Value> next_frame(const Countdown& patience);

  double lease_seconds_;
  std::mutex orders_mutex_;
  std::optional<Channel> orders_;
  std::optional<Child> srun_;
  std::optional<Channel> news_;
  ChildOutput remarks_{[](bool /*is_error*/, std::string_view /*bytes*/) {}};
  bool is_past_mark_ = false;
  bool has_left_ = false;
  Site site_;

  std::int64_t pid_ = 0;
  std::vector<int> gpus_;
  /// Set while there is no worker.
  std::optional<ChildEnding> ending_ = ChildEnding();
};

}  // namespace rung::detail
