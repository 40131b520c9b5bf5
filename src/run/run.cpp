#include "rung/run.hpp"

#include <algorithm>
#include <exception>
#include <future>
#include <optional>
#include <thread>
#include <utility>

#include "core/space/survey.hpp"
#include "executors/programs/command_check.hpp"
#include "run/slots.hpp"
#include "rung/error.hpp"
#include "session/session.hpp"

namespace rung {
namespace {

void check_configs(Experiment& experiment) {
  detail::fit_program_to_space(experiment);
  if (const auto& check = experiment.trainable.preflight().check) {
    for (const Config& config : detail::survey(experiment.space, experiment.points_to_evaluate)) {
      check(config);
    }
  }
}

/// An experiment that has passed every check, and holds its store.
class Run {
 public:
  explicit Run(Experiment experiment)
      : placement_(detail::place(experiment)), session_(std::move(experiment), false) {}

  detail::Session& session() { return session_; }

  /// After `Session::begin`.
  Analysis complete() {
    // To the very end, since the last commit may wait for a reader.
    const std::stop_callback cancel(session_.plan().experiment.execution.stop_token,
                                    [this] { session_.cancel(); });
    try {
      detail::run_slots(session_, placement_);
    } catch (...) {
      session_.abort(std::current_exception());
    }
    return session_.finish();
  }

 private:
  detail::Placement placement_;
  detail::Session session_;
};

}  // namespace

Analysis run(Experiment experiment) {
  check_configs(experiment);
  Run whole(std::move(experiment));
  whole.session().begin();
  return whole.complete();
}

std::vector<Analysis> run_all(std::vector<Experiment> experiments) {
  // All of them, before the first makes its directory.
  std::ranges::for_each(experiments, check_configs);
  std::optional<ResourcePool> shared;
  std::vector<std::unique_ptr<Run>> runs;
  for (Experiment& experiment : experiments) {
    if (!experiment.execution.pool) {
      experiment.execution.pool = shared ? *shared : shared.emplace();
    }
    runs.push_back(std::make_unique<Run>(std::move(experiment)));
  }
  // The futures wait when they are destroyed, so an exception leaves only after all have ended.
  std::vector<std::future<Analysis>> endings;
  for (const std::unique_ptr<Run>& each : runs) {
    const bool is_inline = each->session().plan().experiment.execution.executor == Executor::Inline;
    endings.push_back(std::async(is_inline ? std::launch::deferred : std::launch::async, [&each] {
      each->session().begin();
      return each->complete();
    }));
  }
  // The inline ones run here, and so come before waiting for any other.
  for (const std::future<Analysis>& ending : endings) {
    if (ending.wait_for(std::chrono::seconds(0)) == std::future_status::deferred) {
      ending.wait();
    }
  }
  std::vector<Analysis> analyses;
  analyses.reserve(endings.size());
  for (std::future<Analysis>& ending : endings) {
    analyses.push_back(ending.get());
  }
  return analyses;
}

class RunHandle::Background {
 public:
  explicit Background(Experiment experiment) : run_(std::move(experiment)) {
    run_.session().begin();
    ending_ = std::async(std::launch::async, [this] { return run_.complete(); });
  }
  Background(const Background&) = delete;
  Background& operator=(const Background&) = delete;
  ~Background() {
    run_.session().cancel();
    ending_.wait();
  }

  detail::Session& session() { return run_.session(); }
  /// Each thread needs a copy of its own.
  std::shared_future<Analysis> ending() const { return ending_; }

 private:
  Run run_;
  std::shared_future<Analysis> ending_;
};

RunHandle::RunHandle(std::unique_ptr<Background> background) : background_(std::move(background)) {}
RunHandle::RunHandle(RunHandle&& other) noexcept = default;
RunHandle& RunHandle::operator=(RunHandle&& other) noexcept = default;
RunHandle::~RunHandle() = default;

RunHandle::Background& RunHandle::background() const {
  if (!background_) {
    throw Error("this RunHandle has been moved from");
  }
  return *background_;
}

void RunHandle::cancel() { background().session().cancel(); }
Progress RunHandle::progress() const { return background().session().progress(); }
Analysis RunHandle::snapshot() const { return background().session().snapshot(); }
Analysis RunHandle::wait() const { return background().ending().get(); }

bool RunHandle::wait_for(std::chrono::duration<double> timeout) const {
  // A century is for ever, and longer would overflow the clock.
  const double seconds = timeout.count() > 0 ? std::min(timeout.count(), 3e9) : 0;
  return background().ending().wait_for(std::chrono::duration<double>(seconds)) ==
         std::future_status::ready;
}

RunHandle start(Experiment experiment) {
  check_configs(experiment);
  return RunHandle(std::make_unique<RunHandle::Background>(std::move(experiment)));
}

}  // namespace rung
