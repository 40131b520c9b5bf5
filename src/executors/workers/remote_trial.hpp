#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <memory>
#include <stop_token>
#include <string>

#include "executors/attempt/trial_base.hpp"
#include "executors/workers/channel.hpp"
#include "executors/workers/protocol.hpp"

namespace rung::detail {

class ReadLog;

/// The `Trial` in a worker. It passes everything on to the driver.
class RemoteTrial final : public TrialBase {
 public:
  using Body = std::function<void(RemoteTrial&)>;

  /// Runs one attempt, and tells the driver how it ended.
  static void run(const Body& body, StartOrder start, Channel& channel, std::stop_token stop);

  const std::filesystem::path& dir() override;
  void warn(std::string text) override;
  void reset_step_clock() override { step_began_ = Clock::now(); }
  /// As `Attempt::claim`.
  void claim(const PathClaim& place);
  bool is_at_max_t() const { return is_at_max_t_; }

 private:
  using Clock = std::chrono::steady_clock;

  RemoteTrial(AttemptSpec given, std::stop_token stop, Channel& channel,
              std::shared_ptr<ReadLog> reads);

  bool send_step(Result result, const Saver& save, const Saver& export_model) override;
  void send_returned(Result result) override;
  void write(const Saver& saver, const std::filesystem::path& into);
  Value hear();
  Value take_notes();

  Channel& channel_;
  /// Null unless the driver wants to know what is read from the config.
  std::shared_ptr<ReadLog> reads_;
  TrialNotes notes_;
  std::filesystem::path dir_;
  Value returned_;
  bool is_at_max_t_ = false;
  Clock::time_point step_began_ = Clock::now();
};

}  // namespace rung::detail
