#include "rung/searchers/gaussian_process.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <utility>

#include "core/base/statistics.hpp"
#include "core/searchers/acquisition.hpp"
#include "core/searchers/outliers.hpp"
#include "core/searchers/search_model.hpp"
#include "rung/detail/checks.hpp"

namespace rung {
namespace detail {
namespace {

/// Of sorted shares from 0 to 1, the warp that the process finds likeliest. Tuning problems often
/// have a few outcomes that are far worse than the rest, and a logarithm keeps those from hiding
/// all else.
Eigen::VectorXd warped(const Eigen::ArrayXd& shares, const MaternProcess& process) {
  // Of the distinct ones, since most may tie at either end.
  std::vector<double> distinct;
  std::ranges::unique_copy(shares, std::back_inserter(distinct));
  const double median = std::max(distinct[distinct.size() / 2], 1e-12);
  Eigen::VectorXd best = shares;
  double least_misfit = process.misfit(best);
  for (int power = 4; std::ldexp(1.0, power) >= median / 2; --power) {
    const Eigen::VectorXd targets = (shares + std::ldexp(1.0, power)).log();
    // The sum is minus the logarithm of the warp's Jacobian.
    if (const double misfit = process.misfit(targets) + targets.sum(); misfit < least_misfit) {
      best = targets;
      least_misfit = misfit;
    }
  }
  return best;
}

class GpModel final : public SearchModel {
 public:
  GpModel(const History& history, GaussianProcessOptions options)
      : history_(history),
        options_(std::move(options)),
        features_(history.cube()),
        parameters_(MaternProcess::usual_parameters(features_.kinds())) {}

  Candidates propose(const SearchRequest& request) const override {
    const std::size_t observed = history_.observed().size();
    if (std::cmp_less(observed, options_.n_initial_points) || history_.num_sound() < 2) {
      return {};
    }
    std::vector<std::size_t> places = places_to_model(derive_seed(request.seed, "ties"));
    std::vector<Point> points = points_at(places);
    const auto sound = static_cast<std::size_t>(
        std::ranges::count_if(places, [&](std::size_t place) { return !has_failed(place); }));
    FailureRegions failures(history_.cube(), std::span(points).first(sound),
                            std::span(points).subspan(sound));
    // Failures that a region explains would only make a cliff, next to which the best often lies.
    // But they are all there is to learn from while the others tie.
    const bool has_slope = !history_.is_tie(places.front(), places[sound - 1]);
    std::erase_if(places, [&](std::size_t place) {
      return has_slope && has_failed(place) &&
             failures.evidence_against(history_.observations()[place].point) >= 3;
    });
    if (history_.is_tie(places.front(), places.back())) {
      return {};
    }
    points = points_at(places);
    TrainingData data{.features = features_.of(points), .kinds = features_.kinds(), .targets = {}};
    MaternProcess process(data, parameters_);
    data.targets = targets_for(places, process);

    Candidates candidates;
    // One more point changes the fit little once there are many.
    if (observed > fitted_at_ + std::min(observed, places.size()) / 16) {
      Eigen::VectorXd parameters = parameters_;
      MaternProcess::fit(data, parameters, fitted_at_ == 0 ? 30 : 8);
      process = MaternProcess(data, parameters);
      candidates.note = {{"observed", observed},
                         {"parameters", std::vector(parameters.begin(), parameters.end())}};
    }
    process.set_targets(data.targets);
    process.believe(features_.of(pending_points()));
    const Acquisition acquisition{
        .losses = std::move(process),
        .failures = std::move(failures),
        .costs = CostModel(history_),
        .trust_in_defaults = history_.trusts_defaults() ? 5 / static_cast<double>(observed) : 0};
    candidates.points =
        promising_points(acquisition, history_.cube(), features_,
                         std::span(points).first(std::min<std::size_t>(5, sound)), request.seed);
    return candidates;
  }

  /// The process has too much noise to tell nearer points apart. Under early stopping it sees only
  /// ranks, and would train one near copy of the best after another for next to no gain.
  double resolution() const override { return history_.has_cut_any_short() ? 1e-2 : 1e-4; }

  void on_note(const Value& note) override {
    const Config fit(note);
    // A stored fit may be for other features than today's.
    if (const auto fitted = fit.get<std::vector<double>>("parameters");
        std::ssize(fitted) == parameters_.size()) {
      std::ranges::copy(fitted, parameters_.begin());
    }
    fitted_at_ = fit.get<std::size_t>("observed");
  }

 private:
  bool has_failed(std::size_t place) const {
    return !history_.observations()[place].outcome->is_sound();
  }

  std::vector<Point> points_at(const std::vector<std::size_t>& places) const {
    std::vector<Point> points;
    points.reserve(places.size());
    for (const std::size_t place : places) {
      points.push_back(history_.observations()[place].point);
    }
    return points;
  }

  /// Best first. Beyond the limit: the best half, the latest quarter, and a spread of the rest.
  std::vector<std::size_t> places_to_model(std::uint64_t seed) const {
    const std::span<const std::size_t> observed = history_.observed();
    const auto most = static_cast<std::size_t>(options_.max_points);
    if (observed.size() <= most) {
      return history_.best(most, seed);
    }
    std::vector<std::size_t> places = history_.best(most / 2, seed);
    for (std::size_t i = 0; i < most / 4; ++i) {
      places.push_back(observed[observed.size() - 1 - i]);
      places.push_back(observed[i * observed.size() / (most / 4)]);
    }
    history_.sort(places, seed);
    places.erase(std::ranges::unique(places).begin(), places.end());
    return places;
  }

  Eigen::VectorXd targets_for(const std::vector<std::size_t>& places,
                              const MaternProcess& process) const {
    std::vector<double> losses;
    bool are_comparable = true;
    for (const std::size_t place : places) {
      if (const Outcome& outcome = *history_.observations()[place].outcome; outcome.is_sound()) {
        losses.push_back(outcome.losses[0]);
        are_comparable &= history_.is_comparable(place);
      }
    }
    if (are_comparable) {
      losses = without_outliers(losses);
    } else {
      // Only the order of these losses has a meaning, so they become normal quantiles.
      for (double rank = 0.5; double& loss : losses) {
        loss = normal_quantile(rank++ / static_cast<double>(places.size()));
      }
      history_.share_among_ties(std::span(places).first(losses.size()), losses);
    }
    const auto sound = std::ssize(losses);
    // For the warp, failures are as bad as the worst of the others, or worse if those all tie.
    losses.resize(places.size(), losses.back() + (losses.front() == losses.back() ? 1 : 0));
    const Eigen::Map<const Eigen::ArrayXd> shares(losses.data(), std::ssize(losses));
    Eigen::VectorXd targets = are_comparable ? warped(shares, process) : Eigen::VectorXd(shares);
    // A failure that stands alone counts as poor, but not so poor as to condemn its neighbours.
    if (const auto good = targets.head(sound).array();
        sound < targets.size() && good.maxCoeff() > good.minCoeff()) {
      const double spread = std::sqrt((good - good.mean()).square().mean());
      targets.tail(targets.size() - sound).setConstant(good.mean() + 0.7 * spread);
    }
    return targets;
  }

  std::vector<Point> pending_points() const {
    const std::span<const Observation> all = history_.observations();
    const std::size_t most = std::min(all.size() - history_.observed().size(),
                                      static_cast<std::size_t>(options_.max_points) / 2);
    std::vector<Point> pending;
    for (auto each = all.rbegin(); pending.size() < most; ++each) {
      if (!each->outcome) {
        pending.push_back(each->point);
      }
    }
    return pending;
  }

  const History& history_;
  GaussianProcessOptions options_;
  Features features_;
  /// The latest fit, from which the next one starts, and how many outcomes it had.
  Eigen::VectorXd parameters_;
  std::size_t fitted_at_ = 0;
};

}  // namespace

std::unique_ptr<SearchModel> make_gp_model(const History& history, GaussianProcessOptions options) {
  return std::make_unique<GpModel>(history, std::move(options));
}

}  // namespace detail

GaussianProcess::GaussianProcess(GaussianProcessOptions options)
    : LearningSearcher({.never_repeat = options.never_repeat,
                        .time_attr = options.time_attr,
                        .objective = options.objective}),
      options_(std::move(options)) {
  detail::require_option(options_.n_initial_points >= 0, "gp", "n_initial_points",
                         options_.n_initial_points, "at least 0");
  detail::require_option(options_.max_points >= 16 && options_.max_points <= 4096, "gp",
                         "max_points", options_.max_points, "from 16 to 4096");
}

Value GaussianProcess::settings() const {
  return with_shared_settings(
      {{"n_initial_points", options_.n_initial_points}, {"max_points", options_.max_points}});
}

std::unique_ptr<detail::SearchModel> GaussianProcess::make_model(
    const detail::History& history) const {
  return detail::make_gp_model(history, options_);
}

}  // namespace rung
