#include "rl/rendering/filming.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <fstream>
#include <utility>

#include "rl/policy/evaluation.hpp"
#include "rung/detail/upload.hpp"

namespace rung::rl::detail {
namespace {

class ShootStopped : public std::exception {};

/// Small pictures are enlarged by a whole factor.
Image image_of(std::span<const float> observation, const ImageShape& shape) {
  const std::size_t zoom = std::max<std::size_t>(256 / std::max(shape.height, shape.width), 1);
  Image image{shape.height * zoom, shape.width * zoom, shape.channels >= 3 ? 3U : 1U};
  for (std::size_t row = 0; row < image.height; ++row) {
    for (std::size_t column = 0; column < image.width; ++column) {
      const std::size_t pixel = row / zoom * shape.width + column / zoom;
      for (const float level : observation.subspan(pixel * shape.channels, image.channels)) {
        image.pixels.push_back(static_cast<std::uint8_t>(std::clamp(level, 0.0F, 255.0F)));
      }
    }
  }
  return image;
}

class Camera final : public Callbacks {
 public:
  Camera(VectorEnvironment& environment, std::string env, std::stop_token stop)
      : environment_(environment),
        env_(std::move(env)),
        stop_(std::move(stop)),
        shape_(environment.spec().observations.image),
        pace_(std::clamp(environment.spec().steps_per_second, 0.01, 1e6)),
        steps_per_frame_(std::ceil(pace_ / 50)),
        encoder_(pace_ / steps_per_frame_) {}

  void on_episode_start(Episode& episode) override { take(episode); }

  void on_episode_step(Episode& episode, Action /*action*/, const Outcome& /*outcome*/) override {
    if (stop_.stop_requested()) {
      throw ShootStopped();
    }
    if (episode.length % static_cast<std::int64_t>(steps_per_frame_) == 0) {
      take(episode);
    }
  }

  std::string finish() { return encoder_.finish(); }

 private:
  void take(const Episode& episode) {
    const Image rendered = environment_.render(0);
    if (rendered.empty() && shape_.size() == 0) {
      throw InputError(
          "the environment " + quote(env_) +
          " gives no picture; it needs a render(), and in Python to take 'render_mode'");
    }
    encoder_.add(rendered.empty() ? image_of(episode.observation, shape_) : rendered);
  }

  VectorEnvironment& environment_;
  std::string env_;
  std::stop_token stop_;
  ImageShape shape_;
  double pace_;
  double steps_per_frame_;
  GifEncoder encoder_;
};

/// Opened first, so that a bad path costs no episode.
class WholeFile {
 public:
  explicit WholeFile(std::filesystem::path file)
      : file_(std::move(file)),
        partial_(file_.native() + '.' + std::to_string(::gettid()) + ".part") {
    std::error_code shows_in_opening;
    std::filesystem::create_directories(file_.parent_path(), shows_in_opening);
    out_.open(partial_, std::ios::binary);
    if (!out_) {
      throw InputError(complaint());
    }
  }
  WholeFile(const WholeFile&) = delete;
  WholeFile& operator=(const WholeFile&) = delete;
  ~WholeFile() { ::unlink(partial_.c_str()); }

  void write(const std::string& bytes) {
    out_ << bytes;
    out_.close();
    if (!out_ || std::rename(partial_.c_str(), file_.c_str()) != 0) {
      throw Error(complaint());
    }
  }

 private:
  std::string complaint() const {
    return "cannot write " + quote(file_.string()) + ": " + std::generic_category().message(errno);
  }

  std::filesystem::path file_;
  std::filesystem::path partial_;
  std::ofstream out_;
};

}  // namespace

EpisodeLog film(PolicyPlan plan, Inference& network, const Catalog& catalog, const Shoot& shoot) {
  WholeFile file(shoot.gif_file);
  const std::int64_t limit = plan.task.max_length;
  plan.task.max_length = limit > 0 ? std::min(limit, shoot.max_steps) : shoot.max_steps;
  const std::shared_ptr environment = host(catalog, plan.task, {.renders = true});
  Camera camera(*environment, plan.task.env, shoot.stop);
  EpisodeLog played(1);
  try {
    played = evaluate(
        plan, network, environment,
        {.episodes = shoot.episodes, .copies = 1, .seed = shoot.seed, .callbacks = &camera});
  } catch (const ShootStopped&) {  // NOLINT(bugprone-empty-catch): the frames so far are kept.
  }
  file.write(camera.finish());
  if (!shoot.upload_dir.empty()) {
    rung::detail::upload(shoot.gif_file, shoot.upload_dir);
  }
  return played;
}

}  // namespace rung::rl::detail
