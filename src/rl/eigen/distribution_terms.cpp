#include "rl/eigen/distribution_terms.hpp"

#include <algorithm>

#include "rl/networks/gaussian.hpp"

namespace rung::rl::detail {

DistributionTerms::DistributionTerms(const Network& network, const Kernels& kernels)
    : kernels_(kernels), policy_(network) {
  for (const Distribution::Choice& choice : policy_.choices) {
    choices_.push_back({choice});
  }
}

void DistributionTerms::take_softmax(const Distribution::Choice& choice, const float* outputs,
                                     std::size_t rows, Floats& probs, Floats& logs) {
  const std::size_t size = choice.count;
  const std::size_t width = policy_.outputs();
  float* const prob = room(probs, rows * size);
  float* const log = room(logs, rows * size);
  float* const sums = room(sums_, rows);
  for (std::size_t row = 0; row < rows; ++row) {
    const float* const logits = outputs + row * width + choice.first_logit;
    float largest = logits[0];
    for (std::size_t i = 1; i < size; ++i) {
      largest = std::max(largest, logits[i]);
    }
    for (std::size_t i = 0; i < size; ++i) {
      log[row * size + i] = logits[i] - largest;
    }
  }
  kernels_.exponentiate(log, rows * size, prob);
  for (std::size_t row = 0; row < rows; ++row) {
    float sum = 0;
    for (std::size_t i = row * size; i < (row + 1) * size; ++i) {
      sum += prob[i];
    }
    sums[row] = sum;
  }
  float* const log_sums = room(log_sums_, rows);
  kernels_.take_logarithms(sums, rows, log_sums);
  for (std::size_t row = 0; row < rows; ++row) {
    const float share = 1 / sums[row];
    const float log_sum = log_sums[row];
    for (std::size_t i = row * size; i < (row + 1) * size; ++i) {
      prob[i] *= share;
      log[i] -= log_sum;
    }
  }
}

void DistributionTerms::exponentiate_log_stds(const float* outputs, std::size_t rows, float sign,
                                              Floats& to) const {
  const std::size_t size = policy_.reals.size();
  float* const powers = room(to, rows * size);
  for (std::size_t row = 0; row < rows; ++row) {
    const float* const log_stds = outputs + row * policy_.outputs() + policy_.first_log_std();
    for (std::size_t i = 0; i < size; ++i) {
      powers[row * size + i] = sign * log_stds[i];
    }
  }
  kernels_.exponentiate(powers, rows * size, powers);
}

void DistributionTerms::load(const PolicyBatch& batch) {
  batch_ = batch;
  for (Categorical& choice : choices_) {
    take_softmax(choice, batch.old_outputs.data(), batch.rows(), choice.old_probs, choice.old_logs);
  }
  if (!policy_.reals.empty()) {
    exponentiate_log_stds(batch.old_outputs.data(), batch.rows(), 1, old_stds_);
  }
}

void DistributionTerms::evaluate(std::span<const std::int64_t> rows, const float* outputs) {
  rows_ = rows;
  outputs_ = outputs;
  for (Floats* term : {&log_probs_, &entropies_, &divergences_}) {
    std::fill_n(room(*term, rows.size()), rows.size(), 0.0F);
  }
  for (Categorical& choice : choices_) {
    evaluate_categorical(choice);
  }
  if (!policy_.reals.empty()) {
    evaluate_gaussian();
  }
}

void DistributionTerms::evaluate_categorical(Categorical& choice) {
  const std::size_t size = choice.count;
  take_softmax(choice, outputs_, rows_.size(), choice.probs, choice.logs);
  room(choice.entropies, rows_.size());
  for (std::size_t at = 0; at < rows_.size(); ++at) {
    const auto row = static_cast<std::size_t>(rows_[at]);
    const float* const log = &choice.logs[at * size];
    float entropy = 0;
    float divergence = 0;
    for (std::size_t i = 0; i < size; ++i) {
      entropy -= choice.probs[at * size + i] * log[i];
      divergence += choice.old_probs[row * size + i] * (choice.old_logs[row * size + i] - log[i]);
    }
    choice.entropies[at] = entropy;
    log_probs_[at] += log[static_cast<int>(action_in(row)[choice.place])];
    entropies_[at] += entropy;
    divergences_[at] += divergence;
  }
}

void DistributionTerms::evaluate_gaussian() {
  const std::size_t size = policy_.reals.size();
  exponentiate_log_stds(outputs_, rows_.size(), -1, inverse_stds_);
  for (std::size_t at = 0; at < rows_.size(); ++at) {
    const auto row = static_cast<std::size_t>(rows_[at]);
    const float* const output = outputs_ + first_mean_of(at);
    const float* const old_output = &batch_.old_outputs[first_mean_of(row)];
    float log_prob = 0;
    float entropy = 0;
    float divergence = 0;
    for (std::size_t i = 0; i < size; ++i) {
      const float log_std = output[size + i];
      const float inverse_std = inverse_stds_[at * size + i];
      const float shift = (output[i] - old_output[i]) * inverse_std;
      const float spread = old_stds_[row * size + i] * inverse_std;
      log_prob += gaussian_log_density((action_in(row)[policy_.reals[i]] - output[i]) * inverse_std,
                                       log_std);
      entropy += log_std + half_log_two_pi + 0.5F;
      divergence += log_std - old_output[size + i] + (spread * spread + shift * shift - 1) / 2;
    }
    log_probs_[at] += log_prob;
    entropies_[at] += entropy;
    divergences_[at] += divergence;
  }
}

void DistributionTerms::differentiate(const Slopes& slopes, float* output_gradients) const {
  for (const Categorical& choice : choices_) {
    differentiate_categorical(choice, slopes, output_gradients);
  }
  if (!policy_.reals.empty()) {
    differentiate_gaussian(slopes, output_gradients);
  }
}

void DistributionTerms::differentiate_categorical(const Categorical& choice, const Slopes& slopes,
                                                  float* gradients) const {
  const std::size_t size = choice.count;
  for (std::size_t at = 0; at < rows_.size(); ++at) {
    const auto row = static_cast<std::size_t>(rows_[at]);
    const float of_log_prob = slopes.log_prob[at];
    float* const gradient = gradients + at * policy_.outputs() + choice.first_logit;
    for (std::size_t i = 0; i < size; ++i) {
      const float prob = choice.probs[at * size + i];
      gradient[i] = slopes.kl * (prob - choice.old_probs[row * size + i]) -
                    prob * (of_log_prob +
                            slopes.entropy * (choice.logs[at * size + i] + choice.entropies[at]));
    }
    gradient[static_cast<int>(action_in(row)[choice.place])] += of_log_prob;
  }
}

void DistributionTerms::differentiate_gaussian(const Slopes& slopes, float* gradients) const {
  const std::size_t size = policy_.reals.size();
  for (std::size_t at = 0; at < rows_.size(); ++at) {
    const auto row = static_cast<std::size_t>(rows_[at]);
    const float* const output = outputs_ + first_mean_of(at);
    float* const gradient = gradients + first_mean_of(at);
    for (std::size_t i = 0; i < size; ++i) {
      const float inverse_std = inverse_stds_[at * size + i];
      const float deviation = (action_in(row)[policy_.reals[i]] - output[i]) * inverse_std;
      const float shift = (output[i] - batch_.old_outputs[first_mean_of(row) + i]) * inverse_std;
      const float spread = old_stds_[row * size + i] * inverse_std;
      gradient[i] = (slopes.log_prob[at] * deviation + slopes.kl * shift) * inverse_std;
      gradient[size + i] = slopes.log_prob[at] * (deviation * deviation - 1) + slopes.entropy +
                           slopes.kl * (1 - spread * spread - shift * shift);
    }
  }
}

}  // namespace rung::rl::detail
