#pragma once

#include <memory>
#include <vector>

#include "core/searchers/history.hpp"
#include "rung/searcher.hpp"
#include "rung/searchers/gaussian_process.hpp"
#include "rung/searchers/tpe.hpp"

namespace rung::detail {

struct Candidates {
  /// Best first. The later ones stand in for one that has been tried.
  std::vector<Point> points = {};
  /// Stored with the trial, and handed to `on_note`.
  Value note = {};
};

/// Proposes points from a `History`. As for any method, only the `on_` members may change it.
class SearchModel {
 public:
  SearchModel() = default;
  SearchModel(const SearchModel&) = delete;
  SearchModel& operator=(const SearchModel&) = delete;
  virtual ~SearchModel() = default;

  /// None while it knows too little.
  virtual Candidates propose(const SearchRequest& request) const = 0;
  /// The share of a continuous range within which another trial would tell it nothing new.
  virtual double resolution() const = 0;
  /// Whether it can use an outcome that later steps of the trial will change.
  virtual bool learns_from_running_trials() const { return true; }
  virtual void on_note(const Value& /*note*/) {}
  /// The history may have a new outcome.
  virtual void on_outcome() {}
};

std::unique_ptr<SearchModel> make_gp_model(const History& history, GaussianProcessOptions options);

enum class Kernels {
  /// They close in on the best trials, which is quickest on a smooth function.
  Sharp,
  /// They look between and around the good trials, which does better on rugged and noisy tasks.
  Broad,
};

std::unique_ptr<SearchModel> make_tpe_model(const History& history, TpeOptions options,
                                            Kernels kernels = Kernels::Sharp);

}  // namespace rung::detail
