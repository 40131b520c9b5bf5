#include "cli/spec/form_names.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "core/space/node.hpp"
#include "core/text/strings.hpp"

namespace rung::spec {
namespace {

std::optional<std::string> list_form_near(std::string_view key) {
  constexpr auto names = std::to_array<std::string_view>(
      {"grid_search", "choice", "ordinal", "uniform", "loguniform", "randint", "lograndint",
       "randn", "quniform", "qloguniform", "qrandint", "qlograndint", "qrandn"});
  if (key.starts_with("tune.")) {
    key.remove_prefix(5);
  }
  std::optional<std::string> nearest;
  std::size_t fewest_edits = key.size();
  for (const std::string_view name : names) {
    const std::size_t allowed = name.size() > 8 ? 2 : 1;
    if (key.size() > name.size() + allowed || key.size() + allowed < name.size()) {
      continue;
    }
    const std::size_t edits = detail::edit_distance(key, name);
    if (edits <= allowed && edits < fewest_edits) {
      nearest = name;
      fewest_edits = edits;
    }
  }
  return nearest;
}

}  // namespace

const Entry* form_beside_default(const Item& map) {
  if (map.entries.size() != 2 || map.find("default") == nullptr) {
    return nullptr;
  }
  const Entry& other = map.entries[map.entries[0].key == "default" ? 1 : 0];
  return detail::is_list_form(other.key) && other.value.kind == Value::Kind::List ? &other
                                                                                  : nullptr;
}

std::optional<std::string> misspelt_form(const Entry& entry) {
  const Item& value = entry.value;
  if (value.kind == Value::Kind::List) {
    return list_form_near(entry.key);
  }
  // These two names are near too many real keys, such as `val`, so the value has to fit as well.
  if (value.find("path") != nullptr && value.find("in") != nullptr &&
      value.find("then") != nullptr) {
    return "when";
  }
  const bool is_python = value.spelling.find("spec.config") != std::string::npos ||
                         (value.spelling.find("random.") != std::string::npos &&
                          value.spelling.find('(') != std::string::npos);
  if (is_python && (entry.key == "sample_from" || detail::edit_distance(entry.key, "eval") <= 1)) {
    return "eval";
  }
  return std::nullopt;
}

std::optional<std::string> form_known_as(const Entry& entry) {
  constexpr auto synonyms = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"grid", "grid_search"},
      {"categorical", "choice"},
      {"normal", "randn"},
      {"gaussian", "randn"},
      {"qnormal", "qrandn"},
      {"int_uniform", "randint"},
      {"uniformint", "randint"},
  });
  const auto* const found = std::ranges::find_if(
      synonyms, [&](const auto& synonym) { return synonym.first == entry.key; });
  return found != synonyms.end() && entry.value.kind == Value::Kind::List
             ? std::optional<std::string>(found->second)
             : std::nullopt;
}

}  // namespace rung::spec
