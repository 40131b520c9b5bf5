#include "cli/spec/outline.hpp"

#include <fmt/core.h>

#include <map>
#include <utility>

#include "cli/spec/limits.hpp"
#include "core/text/strings.hpp"

namespace rung::spec {
namespace {

bool is_collection(const Item& item) {
  return item.kind == Value::Kind::List || item.kind == Value::Kind::Map;
}

void check_nesting(std::size_t depth, const Place& place) {
  if (std::cmp_greater(depth, max_nesting)) {
    refuse(place, fmt::format("lists and maps are nested more than {} deep, which is the limit",
                              max_nesting));
  }
}

std::string repeated_key_notice(const Entry& earlier, const Entry& later) {
  const std::string start = "the key " + detail::in_quotes(later.key);
  if (earlier.place.line == later.place.line) {
    return start + " is a duplicate; the last value wins";
  }
  return fmt::format("{} is a duplicate, on lines {} and {}; the last value wins", start,
                     earlier.place.line, later.place.line);
}

}  // namespace

class Outline::Expander {
 public:
  Expander(const std::vector<Part>& parts, Notices& notices) : parts_(parts), notices_(notices) {}

  Item expand(std::size_t position, std::size_t depth) {
    const Part& part = parts_[position];
    if (part.target != position) {
      const Place* outer = std::exchange(alias_, alias_ != nullptr ? alias_ : &part.item.place);
      Item copy = expand(part.target, depth);
      alias_ = outer;
      return copy;
    }
    count(part.item, depth);
    Item item = part.item;
    if (item.kind == Value::Kind::Map) {
      fill_map(item, position, depth);
    } else {
      for (std::size_t next = position + 1; next < part.end; next = parts_[next].end) {
        item.items.push_back(expand(next, depth + 1));
      }
    }
    return item;
  }

 private:
  using Positions = std::map<std::string, std::size_t>;

  void count(const Item& item, std::size_t depth) {
    const Place& place = alias_ != nullptr ? *alias_ : item.place;
    check_nesting(is_collection(item) ? depth + 1 : depth, place);
    if (++values_ > max_values) {
      refuse(place, fmt::format("aliases expand to more than the limit of {} keys and values",
                                max_values));
    }
    text_bytes_ += item.spelling.size();
    if (text_bytes_ > max_text_bytes) {
      refuse(place, fmt::format("aliases expand to more than the limit of {} MiB of text",
                                max_text_bytes >> 20));
    }
  }

  void fill_map(Item& map, std::size_t position, std::size_t depth) {
    Positions positions;
    std::vector<Item> merges;
    for (std::size_t next = position + 1; next < parts_[position].end;) {
      Item key = expand(next, depth + 1);
      if (is_collection(key)) {
        refuse(key.place, "a list or a map cannot be a key; if it is text, put it in quotes");
      }
      next = parts_[next].end;
      Item value = expand(next, depth + 1);
      next = parts_[next].end;
      if (key.is_plain && key.spelling == "<<") {
        merges.push_back(std::move(value));
      } else {
        add_own(map, positions, {std::move(key.spelling), key.place, std::move(value)});
      }
    }
    // As in PyYAML: the map's own keys win, then a later `<<`, then the earlier map of a list.
    for (; !merges.empty(); merges.pop_back()) {
      if (merges.back().kind != Value::Kind::List) {
        add_merged(map, positions, merges.back());
      }
      for (Item& source : merges.back().items) {
        add_merged(map, positions, source);
      }
    }
  }

  void add_own(Item& map, Positions& positions, Entry entry) {
    const auto [found, is_new] = positions.emplace(entry.key, map.entries.size());
    if (is_new) {
      map.entries.push_back(std::move(entry));
      return;
    }
    // Inside an alias, the notice would repeat the one that was given at the anchor.
    if (alias_ == nullptr) {
      add_notice(notices_, entry.place, repeated_key_notice(map.entries[found->second], entry));
    }
    map.entries[found->second] = std::move(entry);
  }

  static void add_merged(Item& map, Positions& positions, Item& source) {
    if (source.kind != Value::Kind::Map) {
      refuse(source.place, "the merge key '<<' takes a map or a list of maps, as in '<<: *base', " +
                               ("not " + detail::brief(source.to_value())));
    }
    for (Entry& entry : source.entries) {
      if (positions.emplace(entry.key, map.entries.size()).second) {
        map.entries.push_back(std::move(entry));
      }
    }
  }

  const std::vector<Part>& parts_;
  Notices& notices_;
  /// The outermost alias that is being expanded.
  const Place* alias_ = nullptr;
  std::size_t values_ = 0;
  std::size_t text_bytes_ = 0;
};

std::size_t Outline::add_scalar(Item scalar) {
  const std::size_t position = parts_.size();
  if (position == max_values) {
    refuse(scalar.place,
           fmt::format("there are more than the limit of {} keys and values", max_values));
  }
  parts_.push_back({.item = std::move(scalar), .end = position + 1, .target = position});
  return position;
}

std::size_t Outline::open(Value::Kind kind, Place place) {
  check_nesting(open_.size() + 1, place);
  open_.push_back(add_scalar({.kind = kind, .place = std::move(place)}));
  parts_.back().end = 0;
  return open_.back();
}

void Outline::close() {
  parts_[open_.back()].end = parts_.size();
  open_.pop_back();
}

void Outline::add_alias(std::size_t target, const Place& place) {
  if (parts_[target].end == 0) {
    refuse(place, "the alias stands inside the value that it names, which makes a cycle");
  }
  add_scalar({.place = place});
  parts_.back().target = target;
}

Item Outline::to_tree(Notices& notices) const { return Expander(parts_, notices).expand(0, 0); }

}  // namespace rung::spec
