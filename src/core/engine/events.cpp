#include "core/engine/events.hpp"

#include <iterator>
#include <utility>

#include "core/base/config_access.hpp"

namespace rung::detail {
namespace {

std::size_t weight_of_fields(const std::vector<Field>& fields) {
  std::size_t bytes = 0;
  for (const Field& field : fields) {
    bytes += sizeof(std::string) + field.key.size() + weight_of(field.value);
  }
  return bytes;
}

}  // namespace

void Batch::absorb(Batch& later) {
  events.insert(events.end(), std::make_move_iterator(later.events.begin()),
                std::make_move_iterator(later.events.end()));
  bytes += later.bytes;
  if (later.states.scheduler) {
    states.scheduler = std::move(later.states.scheduler);
  }
  if (later.states.searcher) {
    states.searcher = std::move(later.states.searcher);
  }
  later.clear();
}

void Batch::clear() {
  events.clear();
  states = {};
  bytes = 0;
}

std::size_t weight_of(const Value& value) {
  std::size_t bytes = sizeof(Value);
  if (value.kind() == Value::Kind::Text) {
    bytes += value.text().size();
  } else if (value.kind() == Value::Kind::Map) {
    bytes += weight_of_fields(value.fields());
  } else if (value.kind() == Value::Kind::List) {
    for (const Value& item : value.items()) {
      bytes += weight_of(item);
    }
  }
  return bytes;
}

std::size_t weight_of(const Result& result) { return weight_of_fields(result.reported()); }

std::size_t weight_of(const Event& event) {
  const auto weigh = Overloaded{
      [](const event::Reported& reported) { return weight_of(reported.result); },
      [](const event::Created& created) {
        return weight_of(ConfigAccess::peek(created.config)) + weight_of(created.note) +
               created.name.size() + created.dir_name.size();
      },
      [](const event::Failed& failed) { return failed.error.size(); },
      [](const auto& /*small*/) { return std::size_t{0}; },
  };
  return sizeof(Event) + std::visit(weigh, event.what);
}

}  // namespace rung::detail
