#include "core/space/forbidding.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "core/base/paths.hpp"
#include "core/base/refusals.hpp"
#include "core/text/strings.hpp"
#include "rung/error.hpp"

namespace rung::detail {
namespace {

/// What is allowed less often than once in so many draws counts as forbidden.
constexpr std::uint64_t rarest_allowed = 10'000;

std::string describe_rule(const Layout& layout, const Rule& rule) {
  return rule.name.empty() ? fmt::format("rule {} of forbid", &rule - layout.rules.data() + 1)
                           : "the rule " + brief(rule.name);
}

bool is_broken(const Layout& layout, const Rule& rule, const Config& config) {
  try {
    return rule.forbids(config);
  } catch (const InputError& error) {
    const ErrorDetails& details = error.details();
    if (details.kind == ErrorKind::UnknownKey && layout.may_have(details.key)) {
      return false;
    }
    throw with_context(error, describe_rule(layout, rule) + ": ", "forbid");
  }
}

/// Notes whether a rule reads anything that another draw could change.
class ChanceWatch final : public ReadObserver {
 public:
  ChanceWatch(const Layout& layout, const Held& held) : layout_(layout), held_(held) {}

  void on_read(std::string_view path) override {
    const auto is_drawn = [&](const Dimension& dimension) {
      const bool is_held = (dimension.is_grid && held_.grid_options != nullptr) ||
                           (held_.takes_defaults && dimension.default_choice) ||
                           (held_.fixed != nullptr && held_.fixed->find(dimension.path) != nullptr);
      return !is_held && paths_overlap(dimension.path, path);
    };
    const auto is_computed = [&](const auto& entry) {
      return entry.second->kind == Node::Kind::Computed && paths_overlap(entry.first, path);
    };
    has_seen_chance = has_seen_chance || !layout_.always_has(path) ||
                      std::ranges::any_of(layout_.dimensions, is_drawn) ||
                      (layout_.has_computed && std::ranges::any_of(layout_.by_path, is_computed));
  }

  bool has_seen_chance = false;

 private:
  const Layout& layout_;
  const Held& held_;
};

struct Drawing {
  Config config;
  /// The rule that forbids the config, or null.
  const Rule* broken = nullptr;
};

Drawing draw_up_to(std::uint64_t tries, const Layout& layout, std::uint64_t seed,
                   const Held& held) {
  Drawing drawing{.config = draw(layout, seed, held)};
  if (layout.rules.empty()) {
    return drawing;
  }
  const bool has_chance = layout.has_computed || held.grid_options == nullptr ||
                          !std::ranges::all_of(layout.dimensions, &Dimension::is_grid);
  const auto watch = std::make_shared<ChanceWatch>(layout, held);
  for (std::uint64_t tried = 1;; ++tried) {
    const Config watched = ConfigAccess::observed(drawing.config, watch);
    const auto broken = std::ranges::find_if(layout.rules, [&](const Rule& rule) {
      watch->has_seen_chance = false;
      return is_broken(layout, rule, watched);
    });
    drawing.broken = broken != layout.rules.end() ? &*broken : nullptr;
    if (drawing.broken == nullptr || tried == tries || !has_chance || !watch->has_seen_chance) {
      return drawing;
    }
    drawing.config = draw(layout, derive_seed(derive_seed(seed, "forbidden"), tried), held);
  }
}

void check_enough_is_left(const Layout& layout) {
  constexpr std::uint64_t wanted = 8;
  std::uint64_t allowed = 0;
  for (std::uint64_t seed = 0; seed < wanted * rarest_allowed && allowed < wanted; ++seed) {
    allowed += allows(layout, draw(layout, seed, {})) ? 1U : 0U;
  }
  if (allowed < wanted) {
    throw InputError(ErrorDetails{
        .kind = ErrorKind::BadValue,
        .key = "forbid",
        .predicate = fmt::format("leaves next to nothing: {} of {} random configs are allowed",
                                 allowed, wanted * rarest_allowed),
        .remedies = {{.text = "a rule says what must not run, so turn round one that says what "
                              "may, or narrow the space"}}});
  }
}

}  // namespace

Space with_rules(const Space& space, std::vector<Rule> rules) {
  const Layout& before = SpaceAccess::layout(space);
  const auto layout = std::make_shared<Layout>(before.root);
  layout->rules = before.rules;
  std::ranges::move(rules, std::back_inserter(layout->rules));
  check_enough_is_left(*layout);
  if (layout->has_defaults) {
    check_allowed(*layout, {.takes_defaults = true}, "the config of the defaults");
  }
  layout->whole_grid = allowed_grid(*layout, {});
  return SpaceAccess::wrap(layout);
}

bool allows(const Layout& layout, const Config& config) {
  return std::ranges::none_of(layout.rules, [&](const Rule& rule) {
    return is_broken(layout, rule, ConfigAccess::observed(config, nullptr));
  });
}

Config draw_allowed(const Layout& layout, std::uint64_t seed, const Held& held) {
  // What has been found once in `rarest_allowed` draws is all but sure to be found in these.
  Drawing drawing = draw_up_to(1000 * rarest_allowed, layout, seed, held);
  if (drawing.broken != nullptr) {
    throw InputError(fmt::format("no config could be drawn that {} allows",
                                 describe_rule(layout, *drawing.broken)));
  }
  return std::move(drawing.config);
}

void check_allowed(const Layout& layout, const Held& held, std::string_view name) {
  if (const Rule* broken = draw_up_to(rarest_allowed, layout, 0, held).broken) {
    throw InputError(fmt::format("{} is forbidden by {}", name, describe_rule(layout, *broken)));
  }
}

GridWalk allowed_grid(const Layout& layout, Held held) {
  GridWalk walk(layout, held.fixed);
  if (layout.rules.empty() || walk.size() == 1) {
    return walk;
  }
  // A large grid gets fewer draws for each combination, which bounds the time.
  const auto tries = std::clamp<std::uint64_t>(
      100 * rarest_allowed / static_cast<std::uint64_t>(walk.size()), 64, rarest_allowed);
  walk.filter([&](const std::vector<std::size_t>& options) {
    held.grid_options = &options;
    return draw_up_to(tries, layout, 0, held).broken == nullptr;
  });
  if (walk.size() == 0) {
    throw InputError("forbid leaves next to nothing of any combination of the grids");
  }
  return walk;
}

}  // namespace rung::detail
