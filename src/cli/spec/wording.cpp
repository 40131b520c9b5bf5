#include "cli/spec/wording.hpp"

#include <fmt/core.h>

#include <string_view>
#include <utility>

#include "cli/spec/keys.hpp"
#include "cli/spec/resources_reader.hpp"
#include "core/base/paths.hpp"
#include "core/space/node.hpp"
#include "core/text/strings.hpp"

namespace rung::spec {
namespace {

constexpr std::string_view gpu_field = "resources.gpu";

/// Finds the entry whose path shares the most with an error's key.
class PlaceSearch {
 public:
  PlaceSearch(const ErrorDetails& details, Place otherwise)
      : details_(details), best_(std::move(otherwise)) {}

  void visit(const Item& item, const std::string& path) {
    for (const Item& option : item.items) {
      consider(option, path, option.place);
      visit(option, path);
    }
    for (const Entry& entry : item.entries) {
      const bool is_form = detail::is_options_name(entry.key) || entry.key == "when" ||
                           entry.key == "then" || entry.key == "literal";
      const std::string inner = is_form ? path : detail::join_path(path, entry.key);
      consider(entry.value, inner, entry.place);
      visit(entry.value, inner);
    }
  }

  const Place& best() const { return best_; }

 private:
  void consider(const Item& item, const std::string& path, const Place& place) {
    const bool is_exact = details_.key == path;
    if (!is_exact && !details_.key.starts_with(path + '/')) {
      return;
    }
    const bool has_value = is_exact && details_.value && item.to_value() == *details_.value;
    if (const std::size_t score = (2 * path.size()) + (has_value ? 1 : 0); score > best_score_) {
      best_score_ = score;
      best_ = place;
    }
  }

  const ErrorDetails& details_;
  Place best_;
  std::size_t best_score_ = 0;
};

/// As `find_key_for`, but `n_gpus` comes before `resources_per_trial` where it sets the GPUs.
KeyForField key_behind(std::string_view field, const Settings& settings) {
  return field == gpu_field && is_gpu_count_given(settings) ? KeyForField{.key = find_key("n_gpus")}
                                                            : find_key_for(field);
}

/// How a user of the command line gives a field that value.
std::string order_to_set(const std::string& field, const Value& value, const Settings& settings) {
  const auto [key, rest] = key_behind(field, settings);
  if (key->name == "slurm_wait_secs" && value.is_null()) {
    return "pass --queue-trials";
  }
  if (value.is_null()) {
    const Setting* given = settings.find(key->name);
    return "leave out " + (given != nullptr ? given->name : flag_of(*key));
  }
  if (key->form == FlagForm::Switch) {
    return fmt::format("pass --{}{}", value == Value(true) ? "" : "no-", flag_of(*key).substr(2));
  }
  return rest.empty()
             ? fmt::format("pass {} {}", flag_of(*key), to_string(value))
             : fmt::format("pass {} '{{\"{}\": {}}}'", flag_of(*key), rest, to_string(value));
}

/// One setting holds the requests for all resources, so the predicate says which it is.
std::string shortage_in_words(const ErrorDetails& details, const Specification& spec) {
  constexpr std::string_view custom = "custom.";
  std::string resource(find_key_for(details.key).rest);
  if (resource.starts_with(custom)) {
    resource = detail::in_quotes(resource.substr(custom.size()));
  } else if (resource == "memory_bytes") {
    resource = "memory";
  }
  const char* local_holder = spec.capacity.nodes > 1 ? "each node" : "the pool";
  const bool is_on_slurm = spec.experiment.execution.executor == Executor::Slurm;
  return fmt::format("asks for {} {}, but {} has {}, so no trial could ever start", resource,
                     detail::significant(details.value.value_or(0).as<double>(), 15),
                     is_on_slurm ? "the largest node" : local_holder,
                     detail::significant(details.bound.value_or(0).as<double>(), 15));
}

/// The name of what an error is about, as the user wrote it or would write it.
std::string name_for_user(ErrorKind kind, const KeyForField& found, const Setting* given) {
  if (kind == ErrorKind::DoesNotFit) {
    return given != nullptr ? given->name : "each trial";
  }
  if (kind == ErrorKind::Changed) {
    return fmt::format("{}{}{}", found.key->name, found.rest.empty() ? "" : "/", found.rest);
  }
  const std::string name = given != nullptr ? given->name : flag_of(*found.key);
  const char* separator = given != nullptr && !given->is_flag ? "." : ": ";
  return fmt::format("{}{}{}", name, found.rest.empty() ? "" : separator, found.rest);
}

}  // namespace

std::string explain(ErrorDetails details, const Specification& spec) {
  ErrorDetails worded = with_flags(std::move(details), spec.settings);
  const std::string field = worded.key;
  const KeyForField found = key_behind(field, spec.settings);
  if (worded.predicate.empty() || found.key == nullptr) {
    return to_string(worded);
  }
  if (worded.kind == ErrorKind::DoesNotFit) {
    worded.predicate = shortage_in_words(worded, spec);
  }
  const Setting* given = spec.settings.find(found.key->name);
  if (given != nullptr && !given->is_flag && given->place.source) {
    const Place place = place_in(
        given->value, {.key = std::string(found.rest), .value = worded.value}, given->place);
    worded.message.insert(0, place.describe() + ": ");
  }
  worded.key = name_for_user(worded.kind, found, given);
  return to_string(worded);
}

ErrorDetails with_flags(ErrorDetails details, const Settings& settings) {
  if (details.kind == ErrorKind::NoObjective) {
    details.remedies = {{.text = "add --metric FIELD and --mode min or max"},
                        {.text = "the keys 'metric' and 'mode'"}};
  }
  for (Remedy& remedy : details.remedies) {
    if (const Key* key = key_behind(remedy.key, settings).key) {
      remedy.key = remedy.value ? order_to_set(remedy.key, *remedy.value, settings) : flag_of(*key);
      remedy.value.reset();
    }
  }
  return details;
}

Place place_in(const Item& root, const ErrorDetails& details, Place otherwise) {
  PlaceSearch search(details, std::move(otherwise));
  search.visit(root, "");
  return search.best();
}

}  // namespace rung::spec
