#include "rl/rendering/renderer.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <utility>

namespace rung::rl::detail {

bool Renderer::is_due() const {
  return !played_.valid() &&
         (!began_ || std::chrono::duration<double>(Clock::now() - *began_).count() >= seconds_);
}

void Renderer::start(PolicyPlan plan, std::unique_ptr<Learner> network, Catalog catalog,
                     Shoot shoot) {
  began_ = Clock::now();
  shoot_ = shoot;
  std::packaged_task<EpisodeLog(std::stop_token)> task(
      [plan = std::move(plan), network = std::move(network), catalog = std::move(catalog),
       shoot = std::move(shoot)](std::stop_token stop) mutable {
        // On Linux this is the thread's own, and its simulator inherits it.
        ::setpriority(PRIO_PROCESS, static_cast<id_t>(::gettid()), 10);
        shoot.stop = std::move(stop);
        return film(plan, *network, catalog, shoot);
      });
  played_ = task.get_future();
  thread_ = std::jthread(std::move(task));
}

void Renderer::report(Result& result, Trial& trial) {
  if (!played_.valid() || played_.wait_for(Clock::duration::zero()) != std::future_status::ready) {
    return;
  }
  thread_.join();
  try {
    describe(shoot_, played_.get(), result);
  } catch (const std::exception& error) {
    trial.warn(std::string("training goes on without a render: ") + error.what());
  }
}

void Renderer::describe(const Shoot& shoot, EpisodeLog played, Result& result) {
  played.report(result, "render/");
  result.set("render/file", shoot.gif_file.string());
}

}  // namespace rung::rl::detail
