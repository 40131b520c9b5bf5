#include "rung/space.hpp"

#include <utility>

#include "core/base/paths.hpp"
#include "core/space/forbidding.hpp"
#include "rung/detail/checks.hpp"

namespace rung {
namespace {

std::shared_ptr<const detail::Layout> lay_out(const Parameter& tree) {
  return std::make_shared<const detail::Layout>(detail::SpaceAccess::node(tree));
}

Parameter read_top(const Value& form) {
  form.fields("a space");
  detail::check_depth(form, "the space");
  Parameter tree = detail::parameter_from_form(form, {});
  detail::require(detail::SpaceAccess::node(tree).kind == detail::Node::Kind::Map, "the space",
                  form, "a map from names to parameters");
  return tree;
}

}  // namespace

Space::Space() : layout_(lay_out(map({}))) {}
Space::Space(std::initializer_list<NamedParameter> entries) : layout_(lay_out(map(entries))) {}
Space::Space(const std::vector<NamedParameter>& entries) : layout_(lay_out(map(entries))) {}
Space::Space(const Value& form) : layout_(lay_out(read_top(form))) {}

Space Space::forbid(std::function<bool(const Config&)> rule, std::string name) const {
  detail::require(rule != nullptr, "forbid", nullptr, "a function");
  return detail::with_rules(*this, {{.forbids = std::move(rule), .name = std::move(name)}});
}

bool Space::allows(const Config& config) const { return detail::allows(*layout_, config); }

const std::vector<Dimension>& Space::dimensions() const { return layout_->dimensions; }

Config Space::build(const std::function<double(const Dimension&)>& choose,
                    std::uint64_t seed) const {
  return detail::resolve(*layout_, choose, seed);
}

std::vector<std::optional<double>> Space::locate(const Config& config) const {
  return detail::locate(*layout_, detail::ConfigAccess::peek(config));
}

Config Space::sample(std::uint64_t seed) const { return detail::draw_allowed(*layout_, seed, {}); }

std::int64_t Space::grid_size() const { return layout_->whole_grid.size(); }

Config Space::grid_point(std::int64_t index, std::uint64_t seed) const {
  detail::require(index >= 0 && index < grid_size(), "grid_point: index", index,
                  "at least 0 and below grid_size()");
  const std::vector<std::size_t> options = layout_->whole_grid.options(index);
  return detail::draw_allowed(*layout_, seed, {.grid_options = &options});
}

bool Space::contains(const Config& config) const {
  return detail::can_give(layout_->root, detail::ConfigAccess::peek(config)) && allows(config);
}

Value Space::to_value() const { return detail::form_of(layout_->root, detail::FormUse::Reading); }

}  // namespace rung
