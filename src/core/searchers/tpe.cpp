#include "rung/searchers/tpe.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <utility>

#include "core/searchers/cost_model.hpp"
#include "core/searchers/pareto_choice.hpp"
#include "core/searchers/parzen.hpp"
#include "core/searchers/search_model.hpp"
#include "rung/detail/checks.hpp"

namespace rung {
namespace detail {
namespace {

class TpeModel final : public SearchModel {
 public:
  TpeModel(const History& history, TpeOptions options, Kernels kernels)
      : history_(history), options_(std::move(options)), is_broad_(kernels == Kernels::Broad) {}

  Candidates propose(const SearchRequest& request) const override {
    if (std::ssize(history_.observed()) < options_.n_initial_points || history_.num_sound() == 0) {
      return {};
    }
    const std::vector<std::size_t> good = good_places(derive_seed(request.seed, "ties"));
    if (good.empty()) {
      return {};
    }
    const Parzen likely = density_of_good(good);
    const Parzen unlikely = density_of_others(good);
    Random random(derive_seed(request.seed, "tpe"));
    std::vector<Point> points;
    points.reserve(static_cast<std::size_t>(options_.n_candidates));
    for (int i = 0; i < options_.n_candidates; ++i) {
      history_.cube().settle(points.emplace_back(likely.draw(random)), request.seed);
    }
    // Odds vary far more than expected improvements do, so costs need a higher power to tell.
    const Eigen::ArrayXd penalties = 2 * CostModel(history_).log_costs(points);
    std::multimap<double, Point> by_odds;
    for (Eigen::Index i = 0; Point & point : points) {
      const double odds = unlikely.log_density(point) - likely.log_density(point) + penalties[i++];
      by_odds.emplace(odds, std::move(point));
    }
    Candidates candidates;
    for (auto& entry : by_odds) {
      candidates.points.push_back(std::move(entry.second));
    }
    return candidates;
  }

  double resolution() const override { return 1e-6; }

 private:
  static constexpr std::size_t most_good = 25;
  /// Only the latest others count, which bounds the cost of a suggestion.
  static constexpr std::size_t most_others = 512;

  /// Of trials that tie for the last places, the seed picks some.
  std::vector<std::size_t> good_places(std::uint64_t seed) const {
    const double wanted =
        std::ceil(options_.gamma * static_cast<double>(history_.observed().size()));
    const std::size_t count =
        std::min({static_cast<std::size_t>(wanted), most_good, history_.num_sound()});
    if (history_.num_objectives() > 1) {
      return choose_by_fronts(history_, count, seed);
    }
    std::vector<std::size_t> good = history_.best(count, seed);
    // A plateau of the worst results, such as accuracy at chance, is no place to look.
    if (const std::size_t last = good.back(); !history_.beats_any(last)) {
      std::erase_if(good, [&](std::size_t place) { return history_.is_tie(place, last); });
    }
    return good;
  }

  double least_width() const {
    // The more axes there are, the further apart the trials lie.
    const auto axes = static_cast<double>(history_.cube().size());
    const double scale = is_broad_ ? std::min(axes, 10.0) : 2.5;
    return std::min(scale * std::pow(static_cast<double>(history_.observed().size()), -0.9), 0.5);
  }

  Parzen density_of_good(const std::vector<std::size_t>& good) const {
    std::vector<const Point*> centres;
    std::vector<double> weights;
    for (const std::size_t place : good) {
      centres.push_back(&history_.observations()[place].point);
      const auto rank = static_cast<double>(centres.size());
      const double weight = 1 / (is_broad_ ? std::sqrt(rank) : rank);
      // Along a Pareto front, none is better than another.
      weights.push_back(history_.num_objectives() > 1 ? 1 : weight);
    }
    history_.share_among_ties(good, weights);
    const auto count = static_cast<double>(good.size());
    const double total = std::accumulate(weights.begin(), weights.end(), 0.0) * (count + 1) / count;
    for (double& weight : weights) {
      weight /= total;
    }
    return {history_.cube(), std::move(centres), weights, least_width()};
  }

  /// Pending trials are among them: the constant liar, which keeps parallel suggestions apart.
  Parzen density_of_others(std::vector<std::size_t> good) const {
    std::ranges::sort(good);
    std::vector<const Point*> centres;
    const std::span<const Observation> all = history_.observations();
    for (std::size_t place = all.size(); place-- > 0 && centres.size() < most_others;) {
      if (!good.empty() && good.back() == place) {
        good.pop_back();
      } else {
        centres.push_back(&all[place].point);
      }
    }
    const std::vector weights(centres.size(), 1 / static_cast<double>(centres.size() + 1));
    return {history_.cube(), std::move(centres), weights, least_width()};
  }

  const History& history_;
  TpeOptions options_;
  bool is_broad_;
};

}  // namespace

std::unique_ptr<SearchModel> make_tpe_model(const History& history, TpeOptions options,
                                            Kernels kernels) {
  return std::make_unique<TpeModel>(history, std::move(options), kernels);
}

}  // namespace detail

Tpe::Tpe(TpeOptions options)
    : LearningSearcher({.never_repeat = options.never_repeat,
                        .time_attr = options.time_attr,
                        .objective = options.objective,
                        .takes_several_objectives = true}),
      options_(std::move(options)) {
  detail::require_option(options_.n_initial_points >= 0, "tpe", "n_initial_points",
                         options_.n_initial_points, "at least 0");
  detail::require_option(options_.gamma > 0 && options_.gamma < 1, "tpe", "gamma", options_.gamma,
                         "between 0 and 1");
  detail::require_option(options_.n_candidates >= 1 && options_.n_candidates <= 10'000, "tpe",
                         "n_candidates", options_.n_candidates, "from 1 to 10000");
}

Value Tpe::settings() const {
  return with_shared_settings({{"n_initial_points", options_.n_initial_points},
                               {"gamma", options_.gamma},
                               {"n_candidates", options_.n_candidates}});
}

std::unique_ptr<detail::SearchModel> Tpe::make_model(const detail::History& history) const {
  return detail::make_tpe_model(history, options_);
}

}  // namespace rung
