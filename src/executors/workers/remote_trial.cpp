#include "executors/workers/remote_trial.hpp"

#include <atomic>
#include <cerrno>
#include <chrono>
#include <cstdio>
#include <iostream>
#include <memory>
#include <mutex>
#include <numeric>
#include <set>
#include <utility>

#include "core/base/config_access.hpp"
#include "core/base/result_access.hpp"
#include "executors/attempt/supervision.hpp"
#include "os/files/files.hpp"
#include "os/machine/origin.hpp"
#include "rung/error.hpp"

namespace rung::detail {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

class ReadLog final : public ReadObserver {
 public:
  void on_read(std::string_view path) override {
    const std::scoped_lock lock(mutex_);
    if (!seen_.contains(path)) {
      unsent_.push_back(*seen_.emplace(path).first);
    }
  }

  std::vector<std::string> take() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(unsent_, {});
  }

 private:
  std::mutex mutex_;
  std::set<std::string, std::less<>> seen_;
  std::vector<std::string> unsent_;
};

class RemoteTrial final : public Trial, public ProgramHost {
 public:
  RemoteTrial(Errand errand, Channel& channel, std::stop_token stop)
      : errand_(std::move(errand)),
        channel_(channel),
        stop_(std::move(stop)),
        gpus_(static_cast<std::size_t>(errand_.num_gpus)) {
    // CUDA_VISIBLE_DEVICES has hidden all others.
    std::iota(gpus_.begin(), gpus_.end(), 0);
    if (errand_.is_watched) {
      reads_ = std::make_shared<ReadLog>();
      errand_.config = ConfigAccess::observed(errand_.config, reads_);
    }
  }

  TrialId id() const override { return errand_.id; }
  const std::string& name() const override { return errand_.name; }
  const Config& config() const override { return errand_.config; }
  const Objective& objective() const override { return errand_.objective; }
  std::uint32_t seed() const override { return errand_.seed; }
  int attempt() const override { return errand_.attempt; }
  const Resources& resources() const override { return errand_.resources; }
  const std::vector<int>& gpus() const override { return gpus_; }
  void warn(std::string text) override { warnings_.push_back(std::move(text)); }
  void reset_step_clock() override { step_began_ = Clock::now(); }

  std::int64_t iteration() const override {
    knows_where_it_is_ = true;
    return errand_.iteration;
  }

  const std::optional<fs::path>& restore_dir() const override {
    knows_where_it_is_ = true;
    return errand_.restore_dir;
  }

  const std::optional<fs::path>& quiet_restore_dir() const override { return errand_.restore_dir; }

  void claim(const PathClaim& claim) override {
    // Another node's /tmp is another place.
    const fs::path parent = fs::path(claim.place).parent_path();
    std::error_code absent;
    const bool is_shared =
        !parent.empty() && (!fs::exists(parent, absent) || is_on_network(parent));
    claims_.push_back({(is_shared ? "" : this_origin().hostname + ':') + claim.place, claim.shown,
                       claim.version});
  }

  const fs::path& dir() override {
    if (dir_.empty()) {
      channel_.send(message_of(Message::WantDir));
      dir_ = item_of(hear(), 1).text();
    }
    return dir_;
  }

  bool stop_requested() const override {
    const bool is_requested = stop_.stop_requested();
    if (is_requested) {
      may_heed_stop_ = true;
    }
    return is_requested;
  }

  std::stop_token stop_token() const override {
    may_heed_stop_ = true;
    return stop_;
  }

  void deliver_returned(Result result) override {
    if (is_dismissed_) {
      returned_ = Value::map(std::move(ResultAccess::reported(result)));
    } else {
      const bool has_stepped = has_reported_ || (errand_.restore_dir && errand_.attempt > 1);
      deliver(has_stepped ? at_iteration(std::move(result), errand_.iteration) : std::move(result),
              {}, {});
    }
  }

  void run(const AnyTrainable& trainable) {
    Value mishap;
    try {
      trainable(*this);
    } catch (...) {
      mishap = mishap_of(std::current_exception());
    }
    // Or it would end up in the next trial's log.
    std::cout.flush();
    std::clog.flush();
    std::fflush(stdout);
    channel_.send(message_of(Message::Finished, take_awareness(), std::move(mishap), returned_));
  }

 private:
  bool deliver(Result result, const Saver& save, const Saver& export_model) override {
    if (is_dismissed_) {
      return false;
    }
    has_reported_ = true;
    const double seconds = std::chrono::duration<double>(Clock::now() - step_began_).count();
    Value::List report = message_items(Message::Report, take_awareness(), seconds,
                                       static_cast<bool>(save), static_cast<bool>(export_model));
    report.reserve(report.size() + (2 * result.reported().size()));
    for (Field& field : ResultAccess::reported(result)) {
      report.emplace_back(std::move(field.key));
      report.push_back(std::move(field.value));
    }
    channel_.send(Value::list(std::move(report)));
    Value answer = hear();
    for (; kind_of(answer) != Message::Verdict; answer = hear()) {
      errand_.iteration = item_of(answer, 2).as<std::int64_t>();
      write(kind_of(answer) == Message::Save ? save : export_model, item_of(answer, 1).text());
    }
    is_dismissed_ = !item_of(answer, 1).as<bool>();
    errand_.iteration = item_of(answer, 2).as<std::int64_t>();
    reset_step_clock();
    return !is_dismissed_;
  }

  void write(const Saver& saver, const fs::path& dir) {
    Value mishap;
    int cause = 0;
    try {
      errno = 0;
      saver(dir);
      cause = errno;
    } catch (...) {
      cause = errno;
      mishap = mishap_of(std::current_exception());
    }
    channel_.send(message_of(Message::Written, std::move(mishap), cause));
  }

  Value hear() {
    std::optional<Value> answer = channel_.receive();
    if (!answer) {
      throw Error("the driver is gone");
    }
    return std::move(*answer);
  }

  Value take_awareness() {
    return Awareness{.knows_where_it_is = knows_where_it_is_,
                     .may_heed_stop = may_heed_stop_,
                     .paths_read = reads_ ? reads_->take() : std::vector<std::string>(),
                     .warnings = std::exchange(warnings_, {}),
                     .claims = std::exchange(claims_, {})}
        .to_value();
  }

  Errand errand_;
  Channel& channel_;
  std::stop_token stop_;
  std::vector<int> gpus_;
  std::shared_ptr<ReadLog> reads_;
  std::vector<std::string> warnings_;
  std::vector<std::vector<std::string>> claims_;
  fs::path dir_;
  Value returned_;
  Clock::time_point step_began_ = Clock::now();
  mutable std::atomic<bool> knows_where_it_is_ = false;
  mutable std::atomic<bool> may_heed_stop_ = false;
  bool has_reported_ = false;
  bool is_dismissed_ = false;
};

}  // namespace

void run_errand(const AnyTrainable& trainable, Errand errand, Channel& channel,
                std::stop_token stop) {
  RemoteTrial(std::move(errand), channel, std::move(stop)).run(trainable);
}

}  // namespace rung::detail
