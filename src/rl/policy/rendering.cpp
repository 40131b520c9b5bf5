#include "rl/policy/rendering.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "rl/environments/boards.hpp"
#include "rl/policy/evaluation.hpp"
#include "rl/policy/gif_file.hpp"
#include "rung/detail/upload.hpp"

namespace rung::rl::detail {
namespace {

class RenderStopped : public std::exception {};

/// Small pictures are enlarged by a whole factor.
Image image_of(std::span<const float> observation, const ImageShape& shape, float gain) {
  const std::size_t zoom = std::max<std::size_t>(256 / std::max(shape.height, shape.width), 1);
  Image image{shape.height * zoom, shape.width * zoom, shape.channels >= 3 ? 3U : 1U};
  for (std::size_t row = 0; row < image.height; ++row) {
    for (std::size_t column = 0; column < image.width; ++column) {
      const std::size_t pixel = row / zoom * shape.width + column / zoom;
      for (const float level : observation.subspan(pixel * shape.channels, image.channels)) {
        image.pixels.push_back(static_cast<std::uint8_t>(std::clamp(level * gain, 0.0F, 255.0F)));
      }
    }
  }
  return image;
}

class FrameCapture final : public Callbacks {
 public:
  FrameCapture(VectorEnvironment& environment, std::string env, std::stop_token stop)
      : environment_(environment),
        env_(std::move(env)),
        stop_(std::move(stop)),
        parts_(environment.spec().observations),
        gain_(full_brightness / brightest_in(environment.spec().observations)),
        pace_(std::clamp(environment.spec().steps_per_second, 0.01, 1e6)),
        steps_per_frame_(std::ceil(pace_ / 50)),
        encoder_(pace_ / steps_per_frame_) {}

  void on_episode_start(Episode& episode) override { take(episode); }

  void on_episode_step(Episode& episode, Action /*action*/, const Outcome& /*outcome*/) override {
    if (stop_.stop_requested()) {
      throw RenderStopped();
    }
    if (episode.length % static_cast<std::int64_t>(steps_per_frame_) == 0) {
      take(episode);
    }
  }

  std::string finish() { return encoder_.finish(); }

 private:
  void take(const Episode& episode) {
    const Image rendered = environment_.render(0);
    if (rendered.empty() && parts_.picture().size() == 0) {
      throw InputError(
          fmt::format("the environment '{}' gives no picture; it needs a render(), and in Python "
                      "to take 'render_mode'",
                      env_));
    }
    encoder_.add(rendered.empty()
                     ? image_of(parts_.picture_of(episode.observation), parts_.picture(), gain_)
                     : rendered);
  }

  VectorEnvironment& environment_;
  std::string env_;
  std::stop_token stop_;
  ObservationParts parts_;
  float gain_;
  double pace_;
  double steps_per_frame_;
  GifEncoder encoder_;
};

}  // namespace

EpisodeLog render_episodes(PolicyPlan plan, Inference& network, const Catalog& catalog,
                           const RenderJob& job) {
  GifFile file(job.gif_file);
  const std::int64_t limit = plan.task.max_length;
  plan.task.max_length = limit > 0 ? std::min(limit, job.max_steps) : job.max_steps;
  const std::shared_ptr environment = host_environment(catalog, plan.task, {.renders = true});
  FrameCapture capture(*environment, plan.task.env, job.stop);
  EpisodeLog played(1);
  try {
    played =
        evaluate(plan, network, environment,
                 {.episodes = job.episodes, .copies = 1, .seed = job.seed, .callbacks = &capture});
  } catch (const RenderStopped&) {  // NOLINT(bugprone-empty-catch): the frames so far are kept.
  }
  file.write(capture.finish());
  if (!job.upload_dir.empty()) {
    rung::detail::upload(job.gif_file, job.upload_dir);
  }
  return played;
}

}  // namespace rung::rl::detail
