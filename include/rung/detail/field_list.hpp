#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "rung/value.hpp"

namespace rung::detail {

/// Fields in the order given. Finding one takes no longer for there being many.
class FieldList {
 public:
  bool empty() const { return fields_.empty(); }
  const std::vector<Field>& all() const { return fields_; }
  /// Null if it is not there.
  const Value* find(std::string_view key) const;

  void reserve(std::size_t count) { fields_.reserve(count); }
  /// Adds a field, or replaces it.
  void set(std::string&& key, Value&& value);
  /// The last field takes its place.
  void erase(std::string_view key);
  void clear() { edit().clear(); }

  /// For changes in bulk. Searches are linear from then on, until `index` or `set`.
  std::vector<Field>& edit() {
    slots_.clear();
    return fields_;
  }
  void index();

 private:
  /// The slot that has the key, or the free one that it would take.
  std::size_t slot_of(std::string_view key) const;
  /// The number of fields if it is not there.
  std::size_t place_of(std::string_view key) const;
  void free_slot(std::size_t slot);

  std::vector<Field> fields_;
  /// A hash table of places, from 1, with linear probing. It is empty while the fields are few.
  std::vector<std::uint32_t> slots_;
};

}  // namespace rung::detail
