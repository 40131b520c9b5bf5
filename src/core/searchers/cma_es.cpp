#include "rung/searchers/cma_es.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <utility>

#include "core/searchers/evolving_normal.hpp"
#include "core/searchers/search_model.hpp"
#include "rung/detail/checks.hpp"

namespace rung {
namespace detail {
namespace {

/// Numbers follow one normal distribution, and each choice has chances of its own. A generation is
/// the next so many outcomes, whenever their trials were suggested.
class CmaModel final : public SearchModel {
 public:
  CmaModel(const History& history, const CmaEsOptions& options)
      : history_(history), axes_(history.cube().axes()), sigma_(options.sigma) {
    for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
      (axes_[axis].is_choice() ? choices_ : numbers_).push_back(axis);
    }
    const double usual = 4 + 3 * std::log(std::max(static_cast<double>(axes_.size()), 1.0));
    population_ = static_cast<std::size_t>(options.population > 0 ? options.population : usual);
    start_at(Point(axes_.size(), 0.5));
  }

  Candidates propose(const SearchRequest& request) const override {
    constexpr int count = 8;
    Random random(derive_seed(request.seed, "cmaes"));
    Candidates candidates{.note = true};
    // Past trials and points to try have not been drawn from it, so it starts at their best.
    const EvolvingNormal normal = has_begun_ ? *normal_ : normal_at(starting_point());
    for (int i = 0; i < count; ++i) {
      history_.cube().settle(candidates.points.emplace_back(draw(normal, random)), request.seed);
    }
    return candidates;
  }

  /// CMA-ES converges closely, so points count as equal only within single precision.
  double resolution() const override { return 2e-8; }

  void on_note(const Value& /*note*/) override {
    if (!std::exchange(has_begun_, true)) {
      start_at(starting_point());
      used_ = history_.observed().size();
    }
  }

  /// An update is never taken back.
  bool learns_from_running_trials() const override { return false; }

  void on_outcome() override {
    const std::span<const std::size_t> fresh = history_.observed().subspan(used_);
    if (!has_begun_ || fresh.size() < population_) {
      return;
    }
    std::vector<std::size_t> generation(fresh.begin(), fresh.end());
    used_ += generation.size();
    history_.sort(generation, used_);
    if (history_.is_tie(generation.front(), generation.back())) {
      normal_->widen();
    } else {
      learn_from(generation);
    }
    const bool is_better = !leader_ || std::is_lt(history_.compare(generation.front(), *leader_));
    leader_ = is_better ? generation.front() : leader_;
    stale_generations_ = is_better ? 0 : stale_generations_ + 1;
    if (normal_->is_degenerate(resolution()) ||
        stale_generations_ > 10 + 30 * axes_.size() / population_) {
      constexpr std::size_t largest_population = 1024;
      population_ = std::max(population_, std::min(2 * population_, largest_population));
      start_at(history_.cube().quasi_random(static_cast<std::int64_t>(used_)));
    }
  }

 private:
  Point starting_point() const {
    return history_.num_sound() > 0 ? history_.observations()[history_.best(1, 0).front()].point
                                    : Point(axes_.size(), 0.5);
  }

  EvolvingNormal normal_at(const Point& point) const {
    Eigen::VectorXd mean(std::ssize(numbers_));
    std::ranges::transform(numbers_, mean.begin(), [&](std::size_t axis) {
      return is_used(point[axis]) ? std::clamp(point[axis], 0.0, 1.0) : 0.5;
    });
    return {std::move(mean), sigma_, static_cast<Eigen::Index>(population_)};
  }

  void start_at(const Point& point) {
    normal_ = normal_at(point);
    chances_.clear();
    for (const std::size_t axis : choices_) {
      chances_.emplace_back(axes_[axis].size(), 1 / static_cast<double>(axes_[axis].size()));
    }
    leader_.reset();
    stale_generations_ = 0;
  }

  Point draw(const EvolvingNormal& normal, Random& random) const {
    Point point = history_.cube().draw(random);
    // Whatever has been learnt, one step or one option in each config or so is still explored.
    const double chance_to_stray = 0.5 / static_cast<double>(axes_.size() + 1);
    const Eigen::VectorXd numbers = normal.draw(random);
    for (Eigen::Index i = 0; const std::size_t axis : numbers_) {
      point[axis] = std::clamp(numbers[i++], 0.0, 1.0);
      if (random.uniform() < chance_to_stray) {
        point[axis] += axes_[axis].gap(point[axis]) * (random.below(2) == 0 ? -1 : 1);
      }
    }
    for (std::size_t i = 0; i < choices_.size(); ++i) {
      double left = random.uniform() < chance_to_stray ? -1 : random.uniform();
      for (std::size_t option = 0; left >= 0 && option < chances_[i].size(); ++option) {
        left -= chances_[i][option];
        point[choices_[i]] = static_cast<double>(option);
      }
    }
    return point;
  }

  void learn_from(const std::vector<std::size_t>& generation) {
    Eigen::VectorXd weights = normal_->weights();
    history_.share_among_ties(generation, {weights.data(), generation.size()});
    Eigen::MatrixXd parents = normal_->mean().replicate(1, weights.size());
    for (Eigen::Index parent = 0; parent < weights.size(); ++parent) {
      const Point& point =
          history_.observations()[generation[static_cast<std::size_t>(parent)]].point;
      for (Eigen::Index i = 0; const std::size_t axis : numbers_) {
        parents(i, parent) = is_used(point[axis]) ? point[axis] : parents(i, parent);
        ++i;
      }
    }
    normal_->update(parents, weights);
    learn_choices(generation, weights);
  }

  /// All parents count at once, so that the order of those that tie does not matter.
  void learn_choices(const std::vector<std::size_t>& generation, const Eigen::VectorXd& weights) {
    constexpr double rate = 0.3;
    for (std::size_t i = 0; i < choices_.size(); ++i) {
      std::vector<double> gains(chances_[i].size());
      for (Eigen::Index parent = 0; const std::size_t place : generation) {
        if (const double option = history_.observations()[place].point[choices_[i]];
            is_used(option)) {
          gains[static_cast<std::size_t>(option)] += rate * weights[parent];
        }
        ++parent;
      }
      const double kept = 1 - std::accumulate(gains.begin(), gains.end(), 0.0);
      std::ranges::transform(chances_[i], gains, chances_[i].begin(),
                             [&](double chance, double gain) { return kept * chance + gain; });
    }
  }

  const History& history_;
  const std::vector<Axis>& axes_;
  double sigma_;
  std::vector<std::size_t> numbers_;
  std::vector<std::size_t> choices_;

  bool has_begun_ = false;
  std::size_t population_ = 0;
  std::optional<EvolvingNormal> normal_;
  std::vector<std::vector<double>> chances_;
  /// How many outcomes it has learnt from.
  std::size_t used_ = 0;
  /// The best outcome since the last restart, and for how long it has not improved.
  std::optional<std::size_t> leader_;
  std::size_t stale_generations_ = 0;
};

}  // namespace
}  // namespace detail

CmaEs::CmaEs(CmaEsOptions options)
    : LearningSearcher({.never_repeat = options.never_repeat,
                        .time_attr = options.time_attr,
                        .objective = options.objective}),
      options_(std::move(options)) {
  detail::require_option(
      options_.population == 0 || (options_.population >= 4 && options_.population <= 100'000),
      "cmaes", "population", options_.population, "from 4 to 100000, or 0");
  detail::require_option(options_.sigma >= 1e-6 && options_.sigma <= 1, "cmaes", "sigma",
                         options_.sigma, "from 1e-6 to 1");
}

Value CmaEs::settings() const {
  return with_shared_settings({{"population", options_.population}, {"sigma", options_.sigma}});
}

std::unique_ptr<detail::SearchModel> CmaEs::make_model(const detail::History& history) const {
  return std::make_unique<detail::CmaModel>(history, options_);
}

}  // namespace rung
