#include "rung/searchers/gaussian_process.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "api/statistics.hpp"
#include "rung/detail/checks.hpp"
#include "search/acquisition.hpp"
#include "search/search_model.hpp"

namespace rung {
namespace detail {
namespace {

/// Of sorted losses, the warp that the process finds likeliest. Tuning problems often have a few
/// outcomes that are far worse than the rest, and a logarithm keeps those from hiding all else.
Eigen::VectorXd warped(const Eigen::ArrayXd& losses, const MaternProcess& process) {
  const double range = losses[losses.size() - 1] / 2 - losses[0] / 2;
  if (!(range > 0)) {
    return Eigen::VectorXd::Zero(losses.size());
  }
  const Eigen::ArrayXd shares = (losses / 2 - losses[0] / 2) / range;
  const double median = std::max(shares[shares.size() / 2], 1e-12);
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
    const std::vector<std::size_t> places = places_to_model();
    std::vector<Point> points;
    points.reserve(places.size());
    for (const std::size_t place : places) {
      points.push_back(history_.observations()[place].point);
    }
    Evidence evidence{
        .features = features_.of(points), .scale_of = features_.axis_of(), .targets = {}};
    MaternProcess process(evidence, parameters_);
    evidence.targets = targets_for(places, process);

    Candidates candidates;
    // One more point changes the fit little once there are many.
    if (observed > fitted_at_ + std::min(observed, places.size()) / 16) {
      Eigen::VectorXd parameters = parameters_;
      MaternProcess::fit(evidence, parameters, fitted_at_ == 0 ? 30 : 8);
      process = MaternProcess(evidence, parameters);
      candidates.note = {{"observed", observed},
                         {"parameters", std::vector(parameters.begin(), parameters.end())}};
    }
    process.set_targets(evidence.targets);
    process.believe(features_.of(pending_points()));
    const auto leaders = std::min<std::size_t>({5, history_.num_sound(), points.size()});
    candidates.points = promising_points(process, history_.cube(), features_,
                                         std::span(points).first(leaders), request.seed);
    put_likely_failures_last(candidates.points, places, evidence.features, process.stretch());
    return candidates;
  }

  void on_note(const Value& note) override {
    const Config fit(note);
    const auto parameters = fit.get<std::vector<double>>("parameters");
    parameters_ = Eigen::Map<const Eigen::VectorXd>(parameters.data(), std::ssize(parameters));
    fitted_at_ = fit.get<std::size_t>("observed");
  }

 private:
  /// Best first. Beyond the limit: the best half, the latest quarter, and a spread of the rest.
  std::vector<std::size_t> places_to_model() const {
    const std::span<const std::size_t> observed = history_.observed();
    const auto most = static_cast<std::size_t>(options_.max_points);
    if (observed.size() <= most) {
      return history_.best(most);
    }
    std::vector<std::size_t> places = history_.best(most / 2);
    for (std::size_t i = 0; i < most / 4; ++i) {
      places.push_back(observed[observed.size() - 1 - i]);
      places.push_back(observed[i * observed.size() / (most / 4)]);
    }
    std::ranges::sort(
        places, [&](std::size_t one, std::size_t other) { return history_.is_better(one, other); });
    places.erase(std::ranges::unique(places).begin(), places.end());
    return places;
  }

  Eigen::VectorXd targets_for(const std::vector<std::size_t>& places,
                              const MaternProcess& process) const {
    const auto outcome_at = [&](std::size_t place) {
      return *history_.observations()[place].outcome;
    };
    const bool are_comparable = std::ranges::all_of(places, [&](std::size_t place) {
      return history_.is_comparable(place) || !outcome_at(place).is_sound();
    });
    Eigen::ArrayXd losses(std::ssize(places));
    for (Eigen::Index i = 0; const std::size_t place : places) {
      const Outcome outcome = outcome_at(place);
      // Otherwise only their order means anything.
      const double by_rank =
          normal_quantile((static_cast<double>(i) + 0.5) / static_cast<double>(places.size()));
      if (outcome.is_sound()) {
        losses[i] = are_comparable ? outcome.losses[0] : by_rank;
      } else {
        losses[i] = losses[i - 1];
      }
      ++i;
    }
    return are_comparable ? warped(losses, process) : losses.matrix();
  }

  /// Those whose nearest trial failed. The process alone would go on probing between failures,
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
  detail::require(options_.n_initial_points >= 0, "gp: n_initial_points", options_.n_initial_points,
                  "at least 0");
  detail::require(options_.max_points >= 16 && options_.max_points <= 4096, "gp: max_points",
                  options_.max_points, "from 16 to 4096");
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
