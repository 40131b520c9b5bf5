// A plug-in that learns to predict the next frame of a drifting blob, and reports GIFs of it.

#include <algorithm>
#include <array>
#include <cmath>
#include <fstream>
#include <rung/image.hpp>
#include <rung/plugin.hpp>
#include <vector>

namespace {

constexpr std::size_t side = 32;
using Frame = std::array<double, side * side>;

/// It moves down and to the right, and wraps around.
Frame blob_at(std::int64_t time) {
  Frame frame{};
  for (std::size_t at = 0; at < frame.size(); ++at) {
    const auto offset = [time](std::size_t place) {
      return std::remainder(static_cast<double>(place) - static_cast<double>(time), side);
    };
    frame.at(at) = std::exp(-(std::pow(offset(at / side), 2) + std::pow(offset(at % side), 2)) / 8);
  }
  return frame;
}

/// One of the 3 x 3 pixels around `at`.
double neighbour(const Frame& frame, std::size_t at, std::size_t which) {
  const std::size_t row = (at / side + which / 3 + side - 1) % side;
  return frame.at(row * side + (at + which % 3 + side - 1) % side);
}

class VideoPredictor : public rung::Trainable {
 public:
  void setup(const rung::Config& config) override {
    lr_ = config.get<double>("lr");
    max_steps_ = config.get<std::int64_t>("max_steps");
    image_freq_ = std::max<std::int64_t>(config.get<std::int64_t>("image_summary_freq"), 1);
  }

  rung::Result step() override {
    const Frame now = blob_at(steps_++);
    const Frame next = blob_at(steps_);
    const Frame predicted = predict(now);
    double loss = 0;
    for (std::size_t at = 0; at < now.size(); ++at) {
      const double error = predicted.at(at) - next.at(at);
      loss += error * error;
      for (std::size_t which = 0; which < filter_.size(); ++which) {
        filter_.at(which) -= lr_ * error * neighbour(now, at, which);
      }
    }
    rung::Result result{{"loss", loss}, {"done", steps_ >= max_steps_}};
    if (steps_ % image_freq_ == 0) {
      result.set("rollout", rung::gif(true_beside_predicted()));
    }
    return result;
  }

  void save(const std::filesystem::path& dir) override {
    std::ofstream file(dir / "filter");
    file.exceptions(std::ios::failbit | std::ios::badbit);
    file.precision(17);
    file << steps_;
    for (const double weight : filter_) {
      file << ' ' << weight;
    }
    file.close();
  }

  void restore(const std::filesystem::path& dir) override {
    std::ifstream file(dir / "filter");
    file.exceptions(std::ios::failbit | std::ios::badbit);
    file >> steps_;
    for (double& weight : filter_) {
      file >> weight;
    }
  }

 private:
  Frame predict(const Frame& now) const {
    Frame next{};
    for (std::size_t at = 0; at < now.size(); ++at) {
      for (std::size_t which = 0; which < filter_.size(); ++which) {
        next.at(at) += filter_.at(which) * neighbour(now, at, which);
      }
    }
    return next;
  }

  std::vector<rung::Image> true_beside_predicted() const {
    std::vector<rung::Image> film;
    Frame predicted = blob_at(0);
    for (std::int64_t time = 0; time < 16; ++time) {
      const Frame truth = blob_at(time);
      rung::Image image{.height = side, .width = 2 * side, .channels = 1};
      for (std::size_t at = 0; at < 2 * truth.size(); ++at) {
        const Frame& half = at / side % 2 == 0 ? truth : predicted;
        const double level = half.at(at / (2 * side) * side + at % side);
        image.pixels.push_back(static_cast<std::uint8_t>(255 * std::clamp(level, 0.0, 1.0)));
      }
      film.push_back(std::move(image));
      predicted = predict(predicted);
    }
    return film;
  }

  double lr_ = 0;
  std::int64_t max_steps_ = 0;
  std::int64_t image_freq_ = 1;
  std::int64_t steps_ = 0;
  std::array<double, 9> filter_{};
};

}  // namespace

RUNG_PLUGIN(registry) {
  registry.add_trainable("VideoPredictor", rung::trainable<VideoPredictor>());
}
