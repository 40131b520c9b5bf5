#include "cli/spec/config_merge.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>

#include "cli/spec/form_names.hpp"
#include "cli/spec/setting.hpp"
#include "core/base/paths.hpp"
#include "core/space/node.hpp"

namespace rung::spec {
namespace {

bool is_mergeable(const Item& item) {
  if (item.kind != Value::Kind::Map || item.entries.size() != 1) {
    return item.kind == Value::Kind::Map && form_beside_default(item) == nullptr;
  }
  const std::string& key = item.entries[0].key;
  return !detail::is_list_form(key) && key != "when" && key != "literal" && key != "eval";
}

/// The place for `key` in a map, or in a list that has that position.
Item& slot_in(Item& parent, std::string_view key, const Place& place) {
  if (parent.kind == Value::Kind::List) {
    return parent.items[*detail::list_position(key)];
  }
  const auto found = std::ranges::find(parent.entries, key, &Entry::key);
  return found != parent.entries.end()
             ? found->value
             : parent.entries.emplace_back(Entry{std::string(key), place, {}}).value;
}

bool has_position(const Item& item, std::string_view key) {
  return detail::list_position(key).value_or(item.items.size()) < item.items.size();
}

/// Turns the keys such as `head/a` of a map into nested maps, so that a change finds them.
void nest_keys_under(Item& map, std::string_view head) {
  const auto is_under = [&](const Entry& entry) {
    const auto [first, rest] = detail::split_path(entry.key);
    return first == head && !rest.empty();
  };
  Item paths = map_item(map.place);
  std::ranges::copy_if(map.entries, std::back_inserter(paths.entries), is_under);
  std::erase_if(map.entries, is_under);
  merge_config(map, paths);
}

void merge_at_path(Item& map, const Entry& change) {
  Item* slot = &map;
  std::string_view rest = change.key;
  int depth = 0;
  do {
    const auto [head, tail] = detail::split_path(rest);
    if (++depth > detail::max_depth) {
      refuse(change.place, "a key of the config is nested too deeply");
    }
    if (depth > 1 && !has_position(*slot, head) && !is_mergeable(*slot)) {
      if (slot->kind == Value::Kind::List || slot->kind == Value::Kind::Map) {
        refuse(change.place,
               fmt::format("'{}' leads {}; give the whole value instead", change.key,
                           slot->kind == Value::Kind::List
                               ? fmt::format("past the end of a list of {}", slot->items.size())
                               : "into " + slot->entries[0].key));
      }
      *slot = map_item(change.place);
    }
    nest_keys_under(*slot, head);
    slot = &slot_in(*slot, head, change.place);
    rest = tail;
  } while (!rest.empty());
  if (!is_mergeable(change.value)) {
    *slot = change.value;
    return;
  }
  if (!is_mergeable(*slot)) {
    *slot = map_item(change.value.place);
  }
  merge_config(*slot, change.value);
}

}  // namespace

void merge_config(Item& config, const Item& changes) {
  for (const Entry& change : changes.entries) {
    merge_at_path(config, change);
  }
}

}  // namespace rung::spec
