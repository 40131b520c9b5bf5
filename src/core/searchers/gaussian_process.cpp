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
        parameters_(MaternProcess::usual_parameters(std::ssize(history.cube().axes()))) {}

  Candidates propose(const SearchRequest& request) const override {
    const std::size_t observed = history_.observed().size();
    if (std::cmp_less(observed, options_.n_initial_points) || history_.num_sound() < 2) {
      return {};
    }
    const std::vector<std::size_t> places = places_to_model(derive_seed(request.seed, "ties"));
    if (history_.is_tie(places.front(), places.back())) {
      return {};
    }
    std::vector<Point> points;
    points.reserve(places.size());
    for (const std::size_t place : places) {
      points.push_back(history_.observations()[place].point);
    }
    TrainingData data{
        .features = features_.of(points), .scale_of = features_.axis_of(), .targets = {}};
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
    const auto leaders = std::min<std::size_t>({5, history_.num_sound(), points.size()});
    candidates.points = promising_points(process, history_.cube(), features_,
                                         std::span(points).first(leaders), request.seed);
    put_likely_failures_last(candidates.points, places, data.features, process.stretch());
    return candidates;
  }

  /// The process has too much noise to tell nearer points apart. Under early stopping it sees only
  /// ranks, and would train one near copy of the best after another for next to no gain.
  double resolution() const override { return history_.has_cut_any_short() ? 1e-2 : 1e-4; }

  void on_note(const Value& note) override {
    const Config fit(note);
    const auto parameters = fit.get<std::vector<double>>("parameters");
    parameters_ = Eigen::Map<const Eigen::VectorXd>(parameters.data(), std::ssize(parameters));
    fitted_at_ = fit.get<std::size_t>("observed");
  }

 private:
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
    // Failures are as bad as the worst of the others, or worse if those all tie.
    losses.resize(places.size(), losses.back() + (losses.front() == losses.back() ? 1 : 0));
    const Eigen::Map<const Eigen::ArrayXd> targets(losses.data(), std::ssize(losses));
    return are_comparable ? warped(targets, process) : Eigen::VectorXd(targets);
  }

  /// A likely failure is a point whose nearest trial failed. The process would keep trying those,
  /// because the cliff at their edge makes it unsure of everything.
  void put_likely_failures_last(std::vector<Point>& points, const std::vector<std::size_t>& places,
                                const Eigen::MatrixXd& known,
                                const Eigen::VectorXd& stretch) const {
    const auto has_failed = [&](std::size_t place) {
      return !history_.observations()[place].outcome->is_sound();
    };
    if (!has_failed(places.back())) {
      return;
    }
    std::vector<Point> hopeful;
    std::vector<Point> doubtful;
    for (Point& point : points) {
      Eigen::Index nearest = 0;
      const Eigen::RowVectorXd features = features_.of({&point, 1});
      ((known.rowwise() - features) * stretch.asDiagonal())
          .rowwise()
          .squaredNorm()
          .minCoeff(&nearest);
      (has_failed(places[static_cast<std::size_t>(nearest)]) ? doubtful : hopeful)
          .push_back(std::move(point));
    }
    points = std::move(hopeful);
    points.insert(points.end(), doubtful.begin(), doubtful.end());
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
  return std::make_unique<detail::GpModel>(history, options_);
}

}  // namespace rung
