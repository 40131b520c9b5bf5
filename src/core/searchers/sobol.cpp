#include "core/searchers/unit_cube.hpp"
#include "rung/searchers/sobol_search.hpp"

namespace rung {

void SobolSearch::setup(const MethodContext& context) {
  cube_ = std::make_shared<const detail::UnitCube>(context.space, context.seed);
}

Suggestion SobolSearch::suggest(const SearchRequest& request) const {
  return Suggestion::of(cube_->build(cube_->quasi_random(request.index), request.seed));
}

}  // namespace rung
