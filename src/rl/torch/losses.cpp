// The reference for the Eigen back end: each loss as its definition, differentiated by autograd.

#include "rl/torch/losses.hpp"

#include <ATen/TensorOperators.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/minimum.h>
#include <ATen/ops/where.h>
#include <ATen/ops/zeros_like.h>

#include <cmath>
#include <numbers>
#include <vector>

namespace rung::rl::detail::libtorch {
namespace {

/// A number for each row.
struct RowTerms {
  at::Tensor log_prob = {};
  at::Tensor entropy = {};
  at::Tensor kl = {};
};

at::Tensor chosen(const at::Tensor& by_choice, const at::Tensor& actions) {
  return by_choice.gather(1, actions.to(at::kLong)).squeeze(1);
}

RowTerms categorical_terms(const at::Tensor& logits, const at::Tensor& old_logits,
                           const at::Tensor& actions) {
  const at::Tensor log_p = logits.log_softmax(1);
  const at::Tensor old_log_p = old_logits.log_softmax(1);
  return {.log_prob = chosen(log_p, actions),
          .entropy = -(log_p.exp() * log_p).sum(1),
          .kl = (old_log_p.exp() * (old_log_p - log_p)).sum(1)};
}

RowTerms gaussian_terms(const at::Tensor& outputs, const at::Tensor& old_outputs,
                        const at::Tensor& actions) {
  const std::int64_t size = actions.size(1);
  const at::Tensor mean = outputs.narrow(1, 0, size);
  const at::Tensor log_std = outputs.narrow(1, size, size);
  const at::Tensor old_mean = old_outputs.narrow(1, 0, size);
  const at::Tensor old_log_std = old_outputs.narrow(1, size, size);
  const at::Tensor variance = (log_std * 2).exp();
  const at::Tensor old_spread = (old_log_std * 2).exp() + (old_mean - mean).square();
  const double log_sqrt_2_pi = std::log(2 * std::numbers::pi) / 2;
  return {.log_prob = -((actions - mean).square() / variance / 2 + log_std + log_sqrt_2_pi).sum(1),
          .entropy = (log_std + (0.5 + log_sqrt_2_pi)).sum(1),
          .kl = (log_std - old_log_std + old_spread / variance / 2 - 0.5).sum(1)};
}

at::Tensor columns(const at::Tensor& rows, std::size_t first, std::size_t count) {
  const auto length = static_cast<std::int64_t>(count);
  return rows.size(1) == length ? rows : rows.narrow(1, static_cast<std::int64_t>(first), length);
}

at::Tensor reals_of(const Distribution& policy, const at::Tensor& actions) {
  if (policy.choices.empty()) {
    return actions;
  }
  std::vector<at::Tensor> reals;
  reals.reserve(policy.reals.size());
  for (const std::size_t place : policy.reals) {
    reals.push_back(columns(actions, place, 1));
  }
  return at::cat(reals, 1);
}

RowTerms terms_of(const Distribution& policy, const at::Tensor& outputs,
                  const at::Tensor& old_outputs, const at::Tensor& actions) {
  RowTerms sum;
  const auto add = [&](auto part_terms, std::size_t first, std::size_t count,
                       const at::Tensor& taken) {
    const RowTerms part =
        part_terms(columns(outputs, first, count), columns(old_outputs, first, count), taken);
    sum = sum.kl.defined()
              ? RowTerms{sum.log_prob + part.log_prob, sum.entropy + part.entropy, sum.kl + part.kl}
              : part;
  };
  for (const auto [place, first_logit, count] : policy.choices) {
    add(categorical_terms, first_logit, count, columns(actions, place, 1));
  }
  if (!policy.reals.empty()) {
    add(gaussian_terms, policy.first_mean, 2 * policy.reals.size(), reals_of(policy, actions));
  }
  return sum;
}

at::Tensor surrogate(const PolicyLoss& loss, const at::Tensor& log_prob, const at::Tensor& values,
                     const PolicyTensors& batch) {
  if (loss.surrogate == PolicyLoss::Surrogate::LogProb) {
    return log_prob * batch.advantages;
  }
  const at::Tensor ratio = (log_prob - batch.old_log_probs).exp();
  if (loss.surrogate == PolicyLoss::Surrogate::Ratio) {
    return ratio * batch.advantages;
  }
  if (loss.surrogate == PolicyLoss::Surrogate::WeightedLogProb) {
    return log_prob * ((batch.value_targets - values) * ratio.clamp_max(loss.clip)).detach();
  }
  return at::minimum(ratio * batch.advantages,
                     ratio.clamp(1 - loss.clip, 1 + loss.clip) * batch.advantages);
}

at::Tensor episode_means(const at::Tensor& by_row, const EpisodeTensors& episodes) {
  return at::zeros_like(episodes.lengths).index_add(0, episodes.of_row, by_row) / episodes.lengths;
}

}  // namespace

LossTerms policy_loss(const PolicyLoss& loss, const Distribution& policy, const Forward& now,
                      const PolicyTensors& batch, const EpisodeTensors& episodes) {
  const at::Tensor old = batch.old_outputs.defined() ? batch.old_outputs : now.outputs.detach();
  const RowTerms rows = terms_of(policy, now.outputs, old, batch.actions);
  const at::Tensor kl = loss.kl_by_episode ? episode_means(rows.kl, episodes) : rows.kl;

  LossTerms terms;
  terms.policy = -surrogate(loss, rows.log_prob, now.values, batch).mean();
  terms.value = now.values.defined() && batch.value_targets.defined()
                    ? (now.values - batch.value_targets).square().clamp_max(loss.value_clip).mean()
                    : at::zeros_like(terms.policy);
  terms.entropy = rows.entropy.mean();
  terms.kl = kl.mean();

  // A term without weight costs no backward pass, and cannot bring in a NaN.
  terms.total = terms.policy;
  const auto add = [&](float coeff, const at::Tensor& term) {
    if (coeff != 0) {
      terms.total = terms.total + term * coeff;
    }
  };
  add(loss.value_coeff, terms.value);
  add(-loss.entropy_coeff, terms.entropy);
  add(loss.kl_coeff, terms.kl);
  if (loss.kl_by_episode) {
    add(loss.kl_cutoff_coeff, (kl - loss.kl_cutoff).relu().square().mean());
  }
  return terms;
}

at::Tensor q_errors(const at::Tensor& q_values, const at::Tensor& actions,
                    const at::Tensor& targets) {
  return chosen(q_values, actions.unsqueeze(1)) - targets;
}

at::Tensor q_loss(const at::Tensor& errors, const at::Tensor& weights) {
  const at::Tensor huber = at::where(errors.abs() <= 1, errors.square() / 2, errors.abs() - 0.5);
  return (weights * huber).mean();
}

}  // namespace rung::rl::detail::libtorch
