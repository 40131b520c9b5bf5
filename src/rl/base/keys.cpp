#include "rl/base/keys.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/text/strings.hpp"
#include "rung/error.hpp"

namespace rung::rl::detail {
namespace {

std::string bound_text(double bound) {
  return bound == std::floor(bound) && std::abs(bound) < 1e15
             ? std::to_string(static_cast<std::int64_t>(bound))
             : to_string(Value(bound));
}

bool is_number(const Value& value) {
  return value.kind() == Value::Kind::Integer || value.kind() == Value::Kind::Real;
}

}  // namespace

std::string lower_case(std::string text) {
  for (char& letter : text) {
    letter = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
  }
  return text;
}

void ConfigEntry::refuse(const std::string& reason) const {
  const std::string shown = to_string(value);
  throw InputError(ErrorDetails{
      .kind = ErrorKind::BadValue,
      .key = key,
      .value = value,
      .message = fmt::format("the config's '{}' is {}; {}", key,
                             shown.size() > 200 ? "too long to show" : shown, reason)});
}

double ConfigEntry::real(Range range) const {
  const double number = is_number(value) ? *value.number() : std::nan("");
  if (!(number >= range.low && number <= range.high) ||
      (range.excludes_low && number == range.low)) {
    refuse(fmt::format("it must be a number {}{}{}", range.excludes_low ? "above " : "from ",
                       bound_text(range.low),
                       range.high < at_least_zero.high ? " up to " + bound_text(range.high) : ""));
  }
  return number;
}

std::int64_t ConfigEntry::integer(std::int64_t low, std::int64_t high) const {
  const double number = is_number(value) ? *value.number() : std::nan("");
  if (!(number >= static_cast<double>(low) && number <= static_cast<double>(high)) ||
      number != std::floor(number)) {
    refuse(fmt::format("it must be a whole number from {}{}", low,
                       high < most_steps || number > 0x1p53 ? fmt::format(" up to {}", high) : ""));
  }
  return static_cast<std::int64_t>(number);
}

bool ConfigEntry::flag() const {
  if (value.kind() == Value::Kind::Text) {
    // A comma left over from Python makes it text in YAML.
    const std::string word = lower_case(value.text());
    if (word == "true," || word == "false,") {
      return word == "true,";
    }
  }
  const double number = value.number().value_or(-1);
  if (number != 0 && number != 1) {
    refuse("it must be true or false");
  }
  return number == 1;
}

const std::string& ConfigEntry::text() const {
  if (value.kind() != Value::Kind::Text) {
    refuse("it must be a name");
  }
  return value.text();
}

std::size_t ConfigEntry::choice(Names words) const {
  std::string listed;
  for (std::size_t i = 0; const std::string_view word : words) {
    if (value.kind() == Value::Kind::Text &&
        lower_case(value.text()) == lower_case(std::string(word))) {
      return i;
    }
    listed.append(i++ == 0 ? "" : ", ").append(word);
  }
  refuse("rung has " + listed);
}

Schedule ConfigEntry::schedule(Range range) const {
  if (value.kind() != Value::Kind::List) {
    return real(range);
  }
  std::vector<Schedule::Point> points;
  for (const Value& point : value.items()) {
    if (point.kind() != Value::Kind::List || point.items().size() != 2) {
      break;
    }
    const std::string place = fmt::format("{}/{}", key, points.size());
    const double earliest = points.empty() ? 0 : points.back().steps;
    points.push_back({.steps = ConfigEntry{place + "/0", point.items()[0]}.real({.low = earliest}),
                      .value = ConfigEntry{place + "/1", point.items()[1]}.real(range)});
  }
  if (points.empty() || points.size() != value.items().size()) {
    refuse("it must be a number, or a list of [steps, value] points");
  }
  return Schedule(std::move(points));
}

Keys::Keys(std::string owner, const Config& config)
    : owner_(std::move(owner)), layers_{config.to_value()} {}

void Keys::add_defaults(const Config& preset) { layers_.push_back(preset.to_value()); }

std::optional<ConfigEntry> Keys::find(Names names) {
  known_.insert(known_.end(), names.begin(), names.end());
  for (const Value& layer : layers_) {
    std::optional<ConfigEntry> found;
    for (const std::string_view name : names) {
      const Value* value = layer.find(name);
      if (value == nullptr || value->is_null()) {
        continue;
      }
      if (found && found->value != *value) {
        found->refuse(fmt::format("'{}' is another name for it, so keep one of the two", name));
      }
      found = {std::string(name), *value};
    }
    if (found) {
      return found;
    }
  }
  return std::nullopt;
}

double Keys::real(Names names, double fallback, Range range) {
  const std::optional<ConfigEntry> given = find(names);
  return given ? given->real(range) : fallback;
}

std::int64_t Keys::integer(Names names, std::int64_t fallback, std::int64_t low,
                           std::int64_t high) {
  const std::optional<ConfigEntry> given = find(names);
  return given ? given->integer(low, high) : fallback;
}

std::size_t Keys::count(Names names, std::size_t fallback, std::int64_t low, std::int64_t high) {
  return static_cast<std::size_t>(integer(names, static_cast<std::int64_t>(fallback), low, high));
}

bool Keys::flag(Names names, bool fallback) {
  const std::optional<ConfigEntry> given = find(names);
  return given ? given->flag() : fallback;
}

std::vector<std::size_t> Keys::widths(Names names, std::vector<std::size_t> fallback) {
  const std::optional<ConfigEntry> given = find(names);
  if (!given) {
    return fallback;
  }
  if (given->value.kind() != Value::Kind::List || given->value.items().size() > 64) {
    given->refuse("it must be a list of at most 64 layers' widths, such as [64, 64]");
  }
  std::vector<std::size_t> widths;
  for (const Value& width : given->value.items()) {
    const ConfigEntry item{fmt::format("{}/{}", given->key, widths.size()), width};
    widths.push_back(static_cast<std::size_t>(item.integer(1, 65'536)));
  }
  return widths;
}

Config Keys::map(Names names) {
  const std::optional<ConfigEntry> given = find(names);
  if (given && given->value.kind() != Value::Kind::Map) {
    given->refuse("it must be a map");
  }
  return given ? Config(given->value) : Config();
}

Schedule Keys::schedule(Names names, std::string_view schedule_name, double fallback, Range range) {
  const std::optional<ConfigEntry> plain = find(names);
  const Schedule without = plain ? plain->schedule(range) : fallback;
  const std::optional<ConfigEntry> points = find({schedule_name});
  if (points && plain) {
    add_notice(fmt::format("'{}' has no effect beside '{}'", plain->key, schedule_name));
  }
  return points ? points->schedule(range) : without;
}

void Keys::ignore(Names keys, std::string_view remark) {
  for (const std::string_view key : keys) {
    if (find({key})) {
      add_notice(fmt::format("'{}' {}", key, remark));
    }
  }
}

void Keys::ignore_known(Names keys, std::string_view remark) {
  for (const std::string_view key : keys) {
    if (std::ranges::count(known_, key) > 0) {
      ignore({key}, remark);
    }
  }
}

void Keys::allow_only(std::string_view key, const Value& allowed, const std::string& reason) {
  const std::optional<ConfigEntry> given = find({key});
  refused_.emplace_back(key);
  const bool is_flag = allowed.kind() == Value::Kind::Bool;
  if (given && (is_flag ? Value(given->flag()) : given->value) != allowed) {
    given->refuse(reason + ", so leave it out");
  }
}

void Keys::refuse_unknown(const Value& map, const std::string& prefix, bool is_preset) const {
  for (const Field& field : map.fields()) {
    const std::string key = prefix + field.key;
    if (std::ranges::count(known_, key) > 0) {
      continue;
    }
    const auto is_inside = [&](const std::string& known) { return known.starts_with(key + '/'); };
    if (std::ranges::none_of(known_, is_inside)) {
      std::vector<std::string> useful = known_;
      std::erase_if(useful,
                    [&](const auto& name) { return std::ranges::count(refused_, name) > 0; });
      const std::optional<std::string> nearest = rung::detail::nearest_name(key, useful);
      const std::string subject =
          is_preset ? fmt::format("'preset' sets '{}', which", key) : fmt::format("'{}'", key);
      throw InputError(ErrorDetails{
          .kind = ErrorKind::UnknownKey,
          .key = is_preset ? "preset" : key,
          .message =
              fmt::format("the config's {} is not a key of {}; {}", subject, owner_,
                          nearest ? fmt::format("did you mean '{}'?", *nearest) : "it has none")});
    }
    if (field.value.kind() == Value::Kind::Map) {
      refuse_unknown(field.value, key + '/', is_preset);
    } else if (!field.value.is_null()) {
      ConfigEntry{key, field.value}.refuse("it must be a map");
    }
  }
}

std::vector<std::string> Keys::finish() const {
  for (const Value& layer : layers_) {
    refuse_unknown(layer, "", &layer != layers_.data());
  }
  return notices_;
}

}  // namespace rung::rl::detail
