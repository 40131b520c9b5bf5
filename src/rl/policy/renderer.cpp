#include "rl/policy/renderer.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <utility>

namespace rung::rl::detail {

bool Renderer::is_due() const {
  return !is_under_way_ &&
         (!began_ || std::chrono::duration<double>(Clock::now() - *began_).count() >= seconds_);
}

void Renderer::start(PolicyPlan plan, std::shared_ptr<Learner> network, Catalog catalog,
                     RenderJob job) {
  began_ = Clock::now();
  job_ = std::move(job);
  job_.stop = stop_.get_token();
  thread_.start(
      [this, plan = std::move(plan), network = std::move(network), catalog = std::move(catalog)] {
        // On Linux this lowers the priority of this thread only, and of the simulator that it
        // starts.
        ::setpriority(PRIO_PROCESS, static_cast<id_t>(::gettid()), 10);
        played_ = render_episodes(plan, *network, catalog, job_);
      });
  is_under_way_ = true;
}

void Renderer::report(Result& result, Trial& trial) {
  if (!is_under_way_ || thread_.is_busy()) {
    return;
  }
  is_under_way_ = false;
  try {
    thread_.join();
    describe(job_, played_, result);
  } catch (const std::exception& error) {
    trial.warn(std::string("training goes on without a render: ") + error.what());
  }
}

void Renderer::describe(const RenderJob& job, EpisodeLog played, Result& result) {
  played.report(result, "render/");
  result.set("render/file", job.gif_file.string());
}

}  // namespace rung::rl::detail
