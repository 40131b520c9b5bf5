#pragma once

#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <exception>
#include <limits>
#include <mutex>
#include <stop_token>
#include <utility>
#include <vector>

#include "rl/base/pooled_thread.hpp"
#include "rl/training/shared_weights.hpp"

namespace rung::rl::detail {

/// Threads that answer many simulators with one inference. None waits for a batch to fill: requests
/// gather while it is busy.
class Predictors {
 public:
  /// What a simulator thread uses as its network. It forwards each request to the predictors.
  class Client final : public Inference {
   public:
    explicit Client(Predictors& predictors) : predictors_(predictors) {}

    void infer(const Inputs& inputs, std::span<float> outputs, std::span<float> values) override;
    /// The oldest version that has answered since the last call.
    std::int64_t take_version() { return std::exchange(version_, none); }

   private:
    friend class Predictors;
    static constexpr std::int64_t none = std::numeric_limits<std::int64_t>::max();

    Predictors& predictors_;
    Inputs inputs_;
    std::span<float> outputs_;
    std::span<float> values_;
    std::int64_t version_ = none;
    std::exception_ptr failure_;
    bool is_answered_ = false;
    std::condition_variable answered_;
  };

  /// A thread for each tower. A batch has at most `batch_rows`, unless one request has more.
  Predictors(SharedWeights& weights, std::vector<Tower> towers, std::size_t batch_rows);
  Predictors(const Predictors&) = delete;
  Predictors& operator=(const Predictors&) = delete;
  ~Predictors() { stop_.request_stop(); }

  /// The mean rows of a batch since the last call.
  double take_mean_batch();

 private:
  struct Buffers {
    std::vector<float> observations, outputs, values;
    std::vector<std::uint8_t> frames;
  };

  void serve(Tower& tower, const std::stop_token& stop);
  void answer(std::span<Client* const> clients, Tower& tower, Buffers& buffers);

  SharedWeights& weights_;
  std::vector<Tower> towers_;
  std::size_t batch_rows_;
  std::mutex mutex_;
  std::condition_variable_any asked_;
  std::deque<Client*> waiting_;
  double rows_ = 0;
  double batches_ = 0;
  std::stop_source stop_;
  std::vector<PooledThread> threads_;
};

}  // namespace rung::rl::detail
