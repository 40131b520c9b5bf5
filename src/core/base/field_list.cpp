#include "rung/detail/field_list.hpp"

#include <algorithm>
#include <bit>
#include <functional>
#include <utility>

namespace rung::detail {
namespace {

/// Up to here a search is as quick as a table, and needs no memory.
constexpr std::size_t most_fields_to_search = 32;

std::size_t first_slot(std::string_view key, std::size_t slots) {
  return std::hash<std::string_view>()(key) & (slots - 1);
}

}  // namespace

std::size_t FieldList::slot_of(std::string_view key) const {
  std::size_t slot = first_slot(key, slots_.size());
  while (slots_[slot] != 0 && fields_[slots_[slot] - 1].key != key) {
    slot = (slot + 1) & (slots_.size() - 1);
  }
  return slot;
}

std::size_t FieldList::place_of(std::string_view key) const {
  if (slots_.empty()) {
    return static_cast<std::size_t>(std::ranges::find(fields_, key, &Field::key) - fields_.begin());
  }
  const std::size_t entry = slots_[slot_of(key)];
  return entry != 0 ? entry - 1 : fields_.size();
}

const Value* FieldList::find(std::string_view key) const {
  const std::size_t place = place_of(key);
  return place < fields_.size() ? &fields_[place].value : nullptr;
}

void FieldList::index() {
  if (fields_.size() <= most_fields_to_search || slots_.size() >= 2 * fields_.size()) {
    return;
  }
  slots_.assign(std::bit_ceil(2 * fields_.size()), 0);
  for (std::size_t place = fields_.size(); place > 0; --place) {
    slots_[slot_of(fields_[place - 1].key)] = static_cast<std::uint32_t>(place);
  }
}

void FieldList::set(std::string&& key, Value&& value) {
  index();
  if (const std::size_t place = place_of(key); place < fields_.size()) {
    fields_[place].value = std::move(value);
    return;
  }
  fields_.emplace_back(std::move(key), std::move(value));
  if (!slots_.empty()) {
    slots_[slot_of(fields_.back().key)] = static_cast<std::uint32_t>(fields_.size());
  }
}

void FieldList::free_slot(std::size_t slot) {
  // A search ends at a free slot, so those that passed over this one move up.
  const std::size_t mask = slots_.size() - 1;
  for (std::size_t next = (slot + 1) & mask; slots_[next] != 0; next = (next + 1) & mask) {
    const std::size_t first = first_slot(fields_[slots_[next] - 1].key, slots_.size());
    if (((next - first) & mask) >= ((next - slot) & mask)) {
      slots_[std::exchange(slot, next)] = slots_[next];
    }
  }
  slots_[slot] = 0;
}

void FieldList::erase(std::string_view key) {
  const std::size_t place = place_of(key);
  if (place == fields_.size()) {
    return;
  }
  if (!slots_.empty()) {
    free_slot(slot_of(key));
  }
  if (place + 1 < fields_.size()) {
    if (!slots_.empty()) {
      slots_[slot_of(fields_.back().key)] = static_cast<std::uint32_t>(place + 1);
    }
    fields_[place] = std::move(fields_.back());
  }
  fields_.pop_back();
}

}  // namespace rung::detail
