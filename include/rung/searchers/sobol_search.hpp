#pragma once

#include <memory>
#include <string>

#include "rung/searcher.hpp"

namespace rung {

namespace detail {
class UnitCube;
}

/// A scrambled Sobol sequence, which covers the space more evenly than independent draws. Grids are
/// treated as choices.
class SobolSearch final : public Searcher {
 public:
  std::string name() const override { return "sobol"; }
  bool is_adaptive() const override { return false; }
  void setup(const MethodContext& context) override;
  Suggestion suggest(const SearchRequest& request) const override;

 private:
  std::shared_ptr<const detail::UnitCube> cube_;
};

}  // namespace rung
