#include "rl/eigen/distribution_terms.hpp"

#include <algorithm>

#include "rl/networks/gaussian.hpp"

namespace rung::rl::detail {

DistributionTerms::DistributionTerms(const Network& network, const Kernels& kernels)
    : kernels_(kernels),
      is_categorical_(network.head != Head::Gaussian),
      size_(is_categorical_ ? network.outputs : network.outputs / 2) {}

void DistributionTerms::take_softmax(const float* logits, std::size_t rows, Floats& probs,
                                     Floats& logs) {
  const std::size_t size = size_;
  float* const prob = room(probs, rows * size);
  float* const log = room(logs, rows * size);
  float* const sums = room(sums_, rows);
  for (std::size_t at = 0; at < rows * size; at += size) {
    float largest = logits[at];
    for (std::size_t i = at + 1; i < at + size; ++i) {
      largest = std::max(largest, logits[i]);
    }
    for (std::size_t i = at; i < at + size; ++i) {
      log[i] = logits[i] - largest;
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
  float* const powers = room(to, rows * size_);
  for (std::size_t row = 0; row < rows; ++row) {
    for (std::size_t i = 0; i < size_; ++i) {
      powers[row * size_ + i] = sign * outputs[(2 * row + 1) * size_ + i];
    }
  }
  kernels_.exponentiate(powers, rows * size_, powers);
}

void DistributionTerms::load(const PolicyBatch& batch) {
  batch_ = batch;
  if (is_categorical_) {
    take_softmax(batch.old_outputs.data(), batch.rows(), old_probs_, old_logs_);
  } else {
    exponentiate_log_stds(batch.old_outputs.data(), batch.rows(), 1, old_stds_);
  }
}

void DistributionTerms::evaluate(std::span<const std::int64_t> rows, const float* outputs) {
  rows_ = rows;
  outputs_ = outputs;
  room(log_probs_, rows.size());
  room(entropies_, rows.size());
  room(divergences_, rows.size());
  if (is_categorical_) {
    evaluate_categorical();
  } else {
    evaluate_gaussian();
  }
}

void DistributionTerms::evaluate_categorical() {
  take_softmax(outputs_, rows_.size(), probs_, logs_);
  for (std::size_t at = 0; at < rows_.size(); ++at) {
    const auto row = static_cast<std::size_t>(rows_[at]);
    const float* const log = &logs_[at * size_];
    float entropy = 0;
    float divergence = 0;
    for (std::size_t i = 0; i < size_; ++i) {
      entropy -= probs_[at * size_ + i] * log[i];
      divergence += old_probs_[row * size_ + i] * (old_logs_[row * size_ + i] - log[i]);
    }
    log_probs_[at] = log[static_cast<int>(batch_.actions[row])];
    entropies_[at] = entropy;
    divergences_[at] = divergence;
  }
}

void DistributionTerms::evaluate_gaussian() {
  exponentiate_log_stds(outputs_, rows_.size(), -1, inverse_stds_);
  for (std::size_t at = 0; at < rows_.size(); ++at) {
    const auto row = static_cast<std::size_t>(rows_[at]);
    const float* const output = outputs_ + 2 * at * size_;
    const float* const old_output = &batch_.old_outputs[2 * row * size_];
    float log_prob = 0;
    float entropy = 0;
    float divergence = 0;
    for (std::size_t i = 0; i < size_; ++i) {
      const float log_std = output[size_ + i];
      const float inverse_std = inverse_stds_[at * size_ + i];
      const float shift = (output[i] - old_output[i]) * inverse_std;
      const float spread = old_stds_[row * size_ + i] * inverse_std;
      log_prob += gaussian_log_density((batch_.actions[row * size_ + i] - output[i]) * inverse_std,
                                       log_std);
      entropy += log_std + half_log_two_pi + 0.5F;
      divergence += log_std - old_output[size_ + i] + (spread * spread + shift * shift - 1) / 2;
    }
    log_probs_[at] = log_prob;
    entropies_[at] = entropy;
    divergences_[at] = divergence;
  }
}

void DistributionTerms::differentiate(const Slopes& slopes, float* output_gradients) const {
  if (is_categorical_) {
    differentiate_categorical(slopes, output_gradients);
  } else {
    differentiate_gaussian(slopes, output_gradients);
  }
}

void DistributionTerms::differentiate_categorical(const Slopes& slopes, float* gradients) const {
  for (std::size_t at = 0; at < rows_.size(); ++at) {
    const auto row = static_cast<std::size_t>(rows_[at]);
    const float of_log_prob = slopes.log_prob[at];
    float* const gradient = gradients + at * size_;
    for (std::size_t i = 0; i < size_; ++i) {
      const float prob = probs_[at * size_ + i];
      gradient[i] =
          slopes.kl * (prob - old_probs_[row * size_ + i]) -
          prob * (of_log_prob + slopes.entropy * (logs_[at * size_ + i] + entropies_[at]));
    }
    gradient[static_cast<int>(batch_.actions[row])] += of_log_prob;
  }
}

void DistributionTerms::differentiate_gaussian(const Slopes& slopes, float* gradients) const {
  for (std::size_t at = 0; at < rows_.size(); ++at) {
    const auto row = static_cast<std::size_t>(rows_[at]);
    const float* const output = outputs_ + 2 * at * size_;
    float* const gradient = gradients + 2 * at * size_;
    for (std::size_t i = 0; i < size_; ++i) {
      const float inverse_std = inverse_stds_[at * size_ + i];
      const float deviation = (batch_.actions[row * size_ + i] - output[i]) * inverse_std;
      const float shift = (output[i] - batch_.old_outputs[2 * row * size_ + i]) * inverse_std;
      const float spread = old_stds_[row * size_ + i] * inverse_std;
      gradient[i] = (slopes.log_prob[at] * deviation + slopes.kl * shift) * inverse_std;
      gradient[size_ + i] = slopes.log_prob[at] * (deviation * deviation - 1) + slopes.entropy +
                            slopes.kl * (1 - spread * spread - shift * shift);
    }
  }
}

}  // namespace rung::rl::detail
