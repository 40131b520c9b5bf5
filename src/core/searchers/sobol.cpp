#include "core/searchers/unit_cube.hpp"
#include "rung/searchers/sobol_search.hpp"

namespace rung {

void SobolSearch::setup(const MethodContext& context) {
  cube_ = std::make_shared<const detail::UnitCube>(context.space, context.seed);
}

Suggestion SobolSearch::suggest(const SearchRequest& request) const {
  const Config config = cube_->build(cube_->quasi_random(request.index), request.seed);
  const Space& space = cube_->space();
  return Suggestion::of(space.allows(config) ? config : space.sample(request.seed));
}

}  // namespace rung
