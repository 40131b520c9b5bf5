#include "cli/spec/space_reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "cli/spec/eval.hpp"
#include "cli/spec/form_names.hpp"
#include "cli/spec/limits.hpp"
#include "cli/spec/other_tuners.hpp"
#include "cli/spec/plain_scalar.hpp"
#include "core/base/paths.hpp"
#include "core/space/node.hpp"
#include "core/text/strings.hpp"
#include "rung/detail/suggest_names.hpp"
#include "rung/error.hpp"

namespace rung::spec {
namespace {

[[noreturn]] void refuse_parameter(const Place& place, const std::string& path,
                                   const std::string& message) {
  refuse(place, path.empty() ? message : path + ": " + message);
}

/// Runs `make`, and puts the place and the path in front of what it refuses.
template <class Make>
auto made_at(const Place& place, const std::string& path, const Make& make) {
  try {
    return make();
  } catch (const InputError& error) {
    refuse_parameter(place, path, error.what());
  }
}

std::string literal_remedy(const std::string& key) {
  return fmt::format("For a plain map, write {{literal: {{{}: ...}}}}", key);
}

class SpaceReader {
 public:
  explicit SpaceReader(Notices& notices) : notices_(notices) {}

  Space read_top(const Item& config) {
    if (config.kind == Value::Kind::Null) {
      return {};
    }
    const Entry* const only = config.entries.size() == 1 ? config.entries.data() : nullptr;
    if (config.kind != Value::Kind::Map || (only != nullptr && detail::is_list_form(only->key) &&
                                            only->value.kind == Value::Kind::List)) {
      refuse(config.place,
             fmt::format("the config is {}, not a map from names to values or parameters",
                         detail::brief(config.to_value())));
    }
    const bool is_literal =
        only != nullptr && only->key == "literal" && only->value.kind == Value::Kind::Map;
    if (!is_literal) {
      check_lone_forms(config, {});
    }
    top_ = &config;
    const std::vector<NamedParameter> entries = read_entries(is_literal ? only->value : config, {});
    try {
      Space space(entries);
      if (!dependents_.empty()) {
        space.sample(0);  // Cycles and unknown names show only when a config is made.
      }
      return space;
    } catch (const InputError& error) {
      refuse(place_of_dependent(error.details().key, config.place), error.what());
    }
  }

 private:
  Parameter read(const Item& item, const std::string& path) {
    count(1, item.place, path);
    check_foreign_range(item, path);
    if (item.kind == Value::Kind::List) {
      std::vector<Parameter> items;
      items.reserve(item.items.size());
      for (const Item& inner : item.items) {
        items.push_back(read(inner, detail::join_path(path, std::to_string(items.size()))));
      }
      return made_at(item.place, path, [&] { return list(items); });
    }
    if (item.kind != Value::Kind::Map) {
      note_doubt(item, path);
      return item.scalar;
    }
    if (item.entries.size() == 1) {
      if (std::optional<Parameter> parameter = read_form(item.entries[0], path)) {
        return *parameter;
      }
    }
    if (const Entry* form = form_beside_default(item)) {
      const Parameter searched = read_list_form(*form, path);
      const Item& value = *item.find("default");
      return made_at(value.place, path, [&] { return with_default(searched, value.to_value()); });
    }
    check_lone_forms(item, path);
    return read_map(item, path);
  }

  std::vector<NamedParameter> read_entries(const Item& map, const std::string& path) {
    std::vector<NamedParameter> entries;
    for (const Entry& entry : map.entries) {
      const std::string inner = detail::join_path(path, entry.key);
      // Each part of a key such as `a/b/c` becomes a map of its own.
      count(static_cast<std::size_t>(std::ranges::count(entry.key, '/')), entry.place, inner);
      entries.emplace_back(entry.key, read(entry.value, inner));
    }
    return entries;
  }

  Parameter read_map(const Item& map, const std::string& path) {
    const std::vector<NamedParameter> entries = read_entries(map, path);
    return made_at(map.place, path, [&] { return rung::map(entries); });
  }

  /// Nothing if the map's only key is an ordinary one.
  std::optional<Parameter> read_form(const Entry& form, const std::string& path) {
    const Value::Kind kind = form.value.kind;
    if (detail::is_list_form(form.key)) {
      require_kind(form, Value::Kind::List, "a list in brackets", path);
      return read_list_form(form, path);
    }
    if (form.key == "when") {
      require_kind(form, Value::Kind::Map, "a map of path, in and then", path);
      return read_when(form, path);
    }
    if (form.key == "literal" && kind == Value::Kind::Text) {
      return form.value.scalar;
    }
    if (form.key == "literal") {
      require_kind(form, Value::Kind::Map, "a map or a text", path);
      return read_map(form.value, path);
    }
    if (form.key == "eval" &&
        (kind == Value::Kind::Text || kind == Value::Kind::Integer || kind == Value::Kind::Real)) {
      return read_eval(form, path);
    }
    if (form.key == "computed") {
      refuse_parameter(
          form.place, path,
          "a computed parameter can only be made with eval, or in code with rung::computed. " +
              literal_remedy(form.key));
    }
    check_near_miss(form, path);
    return std::nullopt;
  }

  static void require_kind(const Entry& form, Value::Kind kind, const std::string& need,
                           const std::string& path) {
    if (form.value.kind != kind) {
      refuse_parameter(form.place, path,
                       fmt::format("{} takes {}, not {}. {}", form.key, need,
                                   detail::brief(form.value.to_value()), literal_remedy(form.key)));
    }
  }

  Parameter read_list_form(const Entry& form, const std::string& path) {
    if (!detail::is_options_name(form.key)) {
      return made_at(form.place, path,
                     [&] { return Distribution(Value{{form.key, form.value.to_value()}}); });
    }
    if (form.value.items.empty()) {
      refuse_parameter(form.place, path, form.key + " has no options; give it at least one");
    }
    std::vector<Parameter> options;
    options.reserve(form.value.items.size());
    for (const Item& option : form.value.items) {
      options.push_back(read(option, path));
    }
    return made_at(form.place, path, [&] { return detail::options_named(form.key, options); });
  }

  Parameter read_when(const Entry& form, const std::string& path) {
    const std::vector<std::string> keys = {"path", "in", "then"};
    for (const Entry& entry : form.value.entries) {
      if (std::ranges::count(keys, entry.key) == 0) {
        refuse_parameter(entry.place, path,
                         fmt::format("when has no key '{}'; {}", entry.key,
                                     detail::suggest_names(entry.key, keys, "keys")));
      }
    }
    for (const std::string& key : keys) {
      if (form.value.find(key) == nullptr) {
        refuse_parameter(form.place, path,
                         fmt::format("when lacks '{}'; it takes path, in and then", key));
      }
    }
    add_dependent(form.place, path);
    const Parameter then = read(*form.value.find("then"), path);
    return made_at(form.place, path, [&] {
      const Value parent = form.value.find("path")->to_value();
      const Value values = form.value.find("in")->to_value();
      note_impossible_values(parent.text("when: path"), values.items("when: in"), form.place, path);
      return when(parent.text(), values.items(), then);
    });
  }

  /// Only a notice: `--config` may have narrowed the options on purpose.
  void note_impossible_values(const std::string& parent, const Value::List& values,
                              const Place& place, const std::string& path) {
    const Item* form = top_;
    for (std::string_view rest = parent; form != nullptr && !rest.empty();) {
      const auto [head, tail] = detail::split_path(rest);
      form = form->find(head);
      rest = tail;
    }
    if (form == nullptr || form->entries.size() != 1) {
      return;
    }
    std::vector<std::string> names;
    for (const Item& option : form->entries[0].value.items) {
      if (option.kind != Value::Kind::Text) {
        return;
      }
      names.push_back(option.scalar.text());
    }
    const auto is_possible = [&](const Value& value) {
      return value.kind() != Value::Kind::Text || std::ranges::count(names, value.text()) > 0;
    };
    // Each value is compared with each name, so a huge list is passed over.
    if (names.empty() || names.size() * values.size() > 10'000) {
      return;
    }
    if (const auto odd = std::ranges::find_if_not(values, is_possible); odd != values.end()) {
      notice(place, path,
             fmt::format("{} is never '{}'; {}", parent, odd->text(),
                         detail::suggest_names(odd->text(), names, "options")));
    }
  }

  Parameter read_eval(const Entry& form, const std::string& path) {
    add_dependent(form.place, path);
    const EvalParameter made =
        made_at(form.value.place, path, [&] { return parameter_from_eval(form.value.spelling); });
    count(made.steps, form.place, path);
    return made.parameter;
  }

  static void check_foreign_range(const Item& item, const std::string& path) {
    if (const auto range = foreign_range_in(item)) {
      refuse_parameter(item.place, path,
                       detail::describe_foreign_range(*range) +
                           ". For a constant, write {literal: ...} around it");
    }
    if (const auto range = split_sweep_in(item)) {
      refuse_parameter(item.place, path, detail::describe_foreign_range(*range));
    }
  }

  void check_near_miss(const Entry& entry, const std::string& path) {
    if (const std::optional<std::string> meant = misspelt_form(entry)) {
      refuse_parameter(entry.place, path,
                       fmt::format("'{}' is not a known kind of parameter; did you mean '{}'? {}",
                                   entry.key, *meant, literal_remedy(entry.key)));
    }
    if (entry.key == "value") {
      notice(entry.place, path,
             "'value' is read as an ordinary key; unlike in a sweep of Weights & Biases, a "
             "constant is written by itself");
    }
    if (const std::optional<std::string> meant = form_known_as(entry)) {
      notice(
          entry.place, path,
          fmt::format("'{}' is read as an ordinary key; to search, write '{}'", entry.key, *meant));
    }
  }

  /// A form beside other keys is usually a slip of indentation.
  void check_lone_forms(const Item& map, const std::string& path) {
    for (const Entry& entry : map.entries) {
      const bool is_condition = entry.key == "when" && (entry.value.find("then") != nullptr ||
                                                        map.find("then") != nullptr);
      const bool is_search =
          detail::is_list_form(entry.key) && entry.value.kind == Value::Kind::List;
      if (map.entries.size() == 1 || (!is_condition && !is_search)) {
        continue;
      }
      const Entry& other = map.entries[&entry == map.entries.data() ? 1 : 0];
      const std::string problem = fmt::format(
          "{} stands beside '{}', and works only as the one key of its map", entry.key, other.key);
      if (is_condition || entry.key == "grid_search") {
        refuse_parameter(entry.place, path, problem + "; check the indentation");
      }
      notice(entry.place, path, problem + "; it is read as an ordinary key");
    }
  }

  void note_doubt(const Item& scalar, const std::string& path) {
    if (const std::optional<std::string> doubt = doubt_about(scalar)) {
      notice(scalar.place, path, *doubt);
    }
  }

  void notice(const Place& place, const std::string& path, const std::string& message) {
    add_notice(notices_, place, path.empty() ? message : path + ": " + message);
  }

  /// A space keeps the whole path of each value, so long keys above many values multiply.
  void count(std::size_t values, const Place& place, const std::string& path) {
    values_ += values;
    path_bytes_ += values * path.size();
    if (values_ > max_values) {
      refuse(place, fmt::format("the config has more than the limit of {} values", max_values));
    }
    if (path_bytes_ > max_text_bytes) {
      refuse(place,
             fmt::format("the paths of the config's values add up to more than the limit of {} MiB",
                         max_text_bytes >> 20));
    }
  }

  void add_dependent(const Place& place, const std::string& path) {
    if (dependents_.size() == max_dependent_parameters) {
      refuse_parameter(place, path,
                       fmt::format("the config has more than the limit of {} when and eval entries",
                                   max_dependent_parameters));
    }
    dependents_.emplace_back(path, place);
  }

  /// The line of the `when` or `eval` at a path. A space knows paths, but no lines.
  Place place_of_dependent(const std::string& path, const Place& otherwise) const {
    const auto found = std::ranges::find(dependents_, path, &std::pair<std::string, Place>::first);
    return found != dependents_.end() ? found->second : otherwise;
  }

  Notices& notices_;
  const Item* top_ = nullptr;
  std::vector<std::pair<std::string, Place>> dependents_;
  std::size_t values_ = 0;
  std::size_t path_bytes_ = 0;
};

}  // namespace

Space read_space(const Item& config, Notices& notices) {
  return SpaceReader(notices).read_top(config);
}

}  // namespace rung::spec
