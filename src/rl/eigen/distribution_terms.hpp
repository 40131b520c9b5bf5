#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "rl/eigen/floats.hpp"
#include "rl/networks/distribution.hpp"
#include "rl/networks/losses.hpp"

namespace rung::rl::detail {

/// The log probability, the entropy and KL(old || new) of some rows of a batch, and the gradients
/// of a weighted sum of the three.
class DistributionTerms {
 public:
  /// The derivative of the loss by each term.
  struct Slopes {
    /// One for each row.
    const float* log_prob = nullptr;
    float entropy = 0;
    float kl = 0;
  };

  DistributionTerms(const Network& network, const Kernels& kernels);

  void load(const PolicyBatch& batch);
  /// `rows` and `outputs` must last until `differentiate`.
  void evaluate(std::span<const std::int64_t> rows, const float* outputs);
  void differentiate(const Slopes& slopes, float* output_gradients) const;

  const Floats& log_probs() const { return log_probs_; }
  const Floats& entropies() const { return entropies_; }
  const Floats& divergences() const { return divergences_; }

 private:
  /// One of the action's choices, with a row of each column for every step.
  struct Categorical : Distribution::Choice {
    Floats probs = {}, logs = {}, old_probs = {}, old_logs = {}, entropies = {};
  };

  const float* action_in(std::size_t row) const {
    return &batch_.actions[row * policy_.action_size()];
  }
  std::size_t first_mean_of(std::size_t row) const {
    return row * policy_.outputs() + policy_.first_mean;
  }

  void take_softmax(const Distribution::Choice& choice, const float* outputs, std::size_t rows,
                    Floats& probs, Floats& logs);
  void exponentiate_log_stds(const float* outputs, std::size_t rows, float sign, Floats& to) const;
  void evaluate_categorical(Categorical& choice);
  void evaluate_gaussian();
  void differentiate_categorical(const Categorical& choice, const Slopes& slopes,
                                 float* gradients) const;
  void differentiate_gaussian(const Slopes& slopes, float* gradients) const;

  const Kernels& kernels_;
  Distribution policy_;
  PolicyBatch batch_;
  std::span<const std::int64_t> rows_;
  const float* outputs_ = nullptr;

  std::vector<Categorical> choices_;
  Floats sums_, log_sums_;
  Floats inverse_stds_, old_stds_;
  Floats log_probs_, entropies_, divergences_;
};

}  // namespace rung::rl::detail
