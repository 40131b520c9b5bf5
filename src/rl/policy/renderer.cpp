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
                     Shoot shoot) {
  began_ = Clock::now();
  shoot_ = std::move(shoot);
  shoot_.stop = stop_.get_token();
  thread_.start(
      [this, plan = std::move(plan), network = std::move(network), catalog = std::move(catalog)] {
        // On Linux this is the thread's own, and its simulator inherits it.
        ::setpriority(PRIO_PROCESS, static_cast<id_t>(::gettid()), 10);
        played_ = film(plan, *network, catalog, shoot_);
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
    describe(shoot_, played_, result);
  } catch (const std::exception& error) {
    trial.warn(std::string("training goes on without a render: ") + error.what());
  }
}

void Renderer::describe(const Shoot& shoot, EpisodeLog played, Result& result) {
  played.report(result, "render/");
  result.set("render/file", shoot.gif_file.string());
}

}  // namespace rung::rl::detail
