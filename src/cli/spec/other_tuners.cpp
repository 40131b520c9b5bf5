#include "cli/spec/other_tuners.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <initializer_list>
#include <string_view>
#include <utility>

#include "cli/spec/keys.hpp"
#include "core/base/paths.hpp"

namespace rung::spec {
namespace {

constexpr std::size_t longest_split_sweep = 1000;

/// The sweep that the text begins with.
std::optional<detail::ForeignRange> leading_sweep(std::string_view text) {
  text = text.substr(0, longest_split_sweep);
  int depth = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '(') {
      ++depth;
    } else if (text[i] == ')' && --depth == 0) {
      return detail::foreign_range(text.substr(0, i + 1));
    }
  }
  return std::nullopt;
}

const Item* first_of(const Item& map, std::initializer_list<std::string_view> keys) {
  for (const std::string_view key : keys) {
    if (const Item* found = map.find(key)) {
      return found;
    }
  }
  return nullptr;
}

/// Another tool's parameter as rung writes it. Weights & Biases wraps constants and groups.
Value own_parameter(const Item& item, bool is_grid) {
  if (const std::optional<detail::ForeignRange> range = foreign_range_in(item)) {
    const Value* options = range->form.find("choice");
    if (is_grid && options != nullptr) {
      return {{"grid_search", *options}};
    }
    return range->form.is_null() ? item.to_value() : range->form;
  }
  if (item.kind != Value::Kind::Map) {
    return item.to_value();
  }
  if (const Item* inner = first_of(item, {"value", "parameters"});
      inner != nullptr && item.entries.size() == 1) {
    return item.entries[0].key == "value" ? inner->to_value() : own_parameter(*inner, is_grid);
  }
  Value::Map fields;
  for (const Entry& entry : item.entries) {
    fields.emplace_back(entry.key, own_parameter(entry.value, is_grid));
  }
  return Value::map(std::move(fields));
}

/// Hydra's `a,b,c` is short for `choice(a,b,c)`.
Item with_choices_spelt_out(Item parameters) {
  for (Entry& entry : parameters.entries) {
    Item& sweep = entry.value;
    if (sweep.kind == Value::Kind::Text && sweep.spelling.find(',') != std::string::npos &&
        !foreign_range_in(sweep)) {
      sweep.scalar = "choice(" + sweep.spelling + ')';
    }
  }
  return parameters;
}

[[noreturn]] void refuse_file_of(const std::string& what, const Item& document,
                                 const Item* parameters, bool is_grid = false) {
  constexpr std::size_t most_shown = 100;
  std::string message = fmt::format(
      "this is {}, not an experiment of rung's. Name the program in 'command', as in [python3, "
      "train.py, --lr, \"{{lr}}\"], and write its parameters as\nconfig:",
      what);
  if (parameters == nullptr || parameters->entries.empty()) {
    refuse(document.place,
           message + "\n  lr: {loguniform: [1e-4, 1e-1]}\n  width: {choice: [64, 128]}");
  }
  for (std::size_t i = 0; i < std::min(parameters->entries.size(), most_shown); ++i) {
    const Entry& entry = parameters->entries[i];
    message +=
        "\n  " + entry.key + ": " + detail::flow_spelling(own_parameter(entry.value, is_grid));
    if (const std::string loss = detail::respelling_loss(entry.value.to_value()); !loss.empty()) {
      message += "  # This " + loss;
    }
  }
  refuse(document.place, message + (parameters->entries.size() > most_shown ? "\n  ..." : ""));
}

void refuse_hydra_file(const Item& document) {
  const Item* hydra = document.find("hydra");
  const Item* sweeper = hydra != nullptr ? hydra->find("sweeper") : nullptr;
  const Item* defaults = document.find("defaults");
  if (sweeper == nullptr && (defaults == nullptr || defaults->kind != Value::Kind::List)) {
    return;
  }
  const Item* swept = nullptr;
  if (sweeper != nullptr) {
    const Item* ax = sweeper->find("ax_config");
    swept = first_of(ax != nullptr ? *ax : *sweeper, {"params", "search_space"});
  }
  const Item parameters = swept != nullptr ? with_choices_spelt_out(*swept) : Item();
  refuse_file_of("a config of Hydra", document, &parameters);
}

void refuse_wandb_file(const Item& document) {
  const Item* parameters = document.find("parameters");
  const Item* method = document.find("method");
  const auto is_swept = [](const Entry& entry) {
    const std::optional<detail::ForeignRange> range = foreign_range_in(entry.value);
    return range && entry.value.kind == Value::Kind::Map && entry.value.find("_type") == nullptr;
  };
  if (parameters != nullptr && ((method != nullptr && method->kind == Value::Kind::Text) ||
                                std::ranges::any_of(parameters->entries, is_swept))) {
    refuse_file_of("a sweep of Weights & Biases", document, parameters,
                   method != nullptr && method->spelling == "grid");
  }
}

void refuse_nni_file(const Item& document) {
  const Item* command = first_of(document, {"trialCommand", "trial_command", "searchSpaceFile",
                                            "search_space_file", "searchSpacePath"});
  const Item* space = first_of(document, {"searchSpace", "search_space"});
  const auto is_typed = [](const Entry& entry) { return entry.value.find("_type") != nullptr; };
  if ((command != nullptr && command->kind == Value::Kind::Text) ||
      (space != nullptr && std::ranges::any_of(space->entries, is_typed))) {
    refuse_file_of("an experiment of NNI", document, space);
  }
}

/// Nothing but parameters, as in NNI's `search_space.json`.
void refuse_bare_space(const Item& document) {
  if (first_of(document, {"run", "alg", "command", "config"}) != nullptr) {
    return;
  }
  for (const Entry& entry : document.entries) {
    if (const auto range = foreign_range_in(entry.value); range && find_key(entry.key) == nullptr) {
      refuse_file_of("a search space of " + std::string(range->tool), document, &document);
    }
  }
}

}  // namespace

std::optional<detail::ForeignRange> foreign_range_in(const Item& item) {
  if (item.kind == Value::Kind::Text) {
    return detail::foreign_range(item.scalar);
  }
  return std::ranges::any_of(item.entries, detail::is_foreign_range_key, &Entry::key)
             ? detail::foreign_range(item.to_value())
             : std::nullopt;
}

std::optional<detail::ForeignRange> split_sweep_in(const Item& list) {
  for (auto first = list.items.begin(); first != list.items.end(); ++first) {
    if (!first->is_plain || first->spelling.find('(') == std::string::npos) {
      continue;
    }
    std::string joined = first->spelling;
    for (auto next = first + 1; next != list.items.end() && joined.size() < longest_split_sweep;
         ++next) {
      joined += ", " + next->spelling;
    }
    if (auto range = leading_sweep(joined); range && !foreign_range_in(*first)) {
      return range;
    }
  }
  return std::nullopt;
}

std::optional<detail::ForeignRange> split_sweep_at(const SourceText& source, std::size_t offset) {
  const std::string_view text = source.text();
  const std::size_t colon = text.rfind(": ", offset);
  return colon != std::string_view::npos ? leading_sweep(text.substr(colon + 2)) : std::nullopt;
}

void refuse_foreign_mutations(const Item& mutations, const std::string& path) {
  for (const Entry& entry : mutations.entries) {
    const std::string inner = detail::join_path(path, entry.key);
    if (const std::optional<detail::ForeignRange> range = foreign_range_in(entry.value)) {
      refuse(entry.place, inner + ": " + detail::describe_foreign_range(*range));
    }
    refuse_foreign_mutations(entry.value, inner);
  }
}

void refuse_foreign_file(const Item& document) {
  refuse_hydra_file(document);
  refuse_wandb_file(document);
  refuse_nni_file(document);
  refuse_bare_space(document);
}

}  // namespace rung::spec
