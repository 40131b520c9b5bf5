#pragma once

#include <ATen/Context.h>
#include <ATen/core/Generator.h>
#include <ATen/core/Tensor.h>

#include <cstdint>
#include <mutex>

namespace rung::rl::detail::libtorch {

/// LibTorch's modules draw from one generator for each device. While this lives, that generator
/// is seeded and no other trial uses it. Afterwards it is as the host left it.
class SeededDraws {
 public:
  SeededDraws(c10::Device device, std::uint64_t seed)
      : turn_(turns), generator_(at::globalContext().defaultGenerator(device)) {
    const std::scoped_lock lock(generator_.mutex());
    before_ = generator_.get_state();
    generator_.set_current_seed(seed);
  }
  SeededDraws(const SeededDraws&) = delete;
  SeededDraws& operator=(const SeededDraws&) = delete;
  ~SeededDraws() {
    const std::scoped_lock lock(generator_.mutex());
    generator_.set_state(before_);
  }

  /// It changes with every draw.
  at::Tensor state() {
    const std::scoped_lock lock(generator_.mutex());
    return generator_.get_state();
  }

 private:
  // Inline, so that the copies of rung::rl in a host and its plug-ins share one.
  static inline std::mutex turns;

  std::scoped_lock<std::mutex> turn_;
  at::Generator generator_;
  at::Tensor before_;
};

}  // namespace rung::rl::detail::libtorch
