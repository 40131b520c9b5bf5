#include "rl/base/metadata.hpp"

#include <fmt/core.h>

#include <bit>
#include <boost/algorithm/hex.hpp>
#include <cmath>
#include <nlohmann/json.hpp>

#include "rung/error.hpp"

namespace rung::rl::detail {
namespace {

using Json = nlohmann::json;

/// JSON has no NaN or infinity, so they are written as {"$real": "NaN"}.
constexpr const char* real_mark = "$real";

Json json_of(const Value& value) {
  switch (value.kind()) {
    case Value::Kind::Null: return nullptr;
    case Value::Kind::Bool: return value.as<bool>();
    case Value::Kind::Integer: return value.as<std::int64_t>();
    case Value::Kind::Text: return value.text();
    case Value::Kind::Real:
      return std::isfinite(*value.number()) ? Json(*value.number())
                                            : Json::object({{real_mark, to_string(value)}});
    default: break;
  }
  Json json = value.kind() == Value::Kind::List ? Json::array() : Json::object();
  if (json.is_array()) {
    for (const Value& item : value.items()) {
      json.push_back(json_of(item));
    }
  } else {
    for (const Field& field : value.fields()) {
      json[field.key] = json_of(field.value);
    }
  }
  return json;
}

Value value_of(const Json& json, int levels_left) {
  if (levels_left == 0) {
    throw InputError("its metadata is nested too deeply");
  }
  if (json.is_object() && json.size() == 1 && json.contains(real_mark)) {
    return std::strtod(json[real_mark].get<std::string>().c_str(), nullptr);
  }
  if (json.is_object()) {
    Value::Map fields;
    for (const auto& [key, item] : json.items()) {
      fields.emplace_back(key, value_of(item, levels_left - 1));
    }
    return Value::map(std::move(fields));
  }
  if (json.is_array()) {
    Value::List items;
    for (const Json& item : json) {
      items.push_back(value_of(item, levels_left - 1));
    }
    return Value::list(std::move(items));
  }
  switch (json.type()) {
    case Json::value_t::boolean: return json.get<bool>();
    case Json::value_t::string: return json.get<std::string>();
    case Json::value_t::number_float: return json.get<double>();
    default: return json.is_null() ? Value() : Value(json.get<std::int64_t>());
  }
}

}  // namespace

std::string metadata_to_json(const Value& metadata) {
  return json_of(metadata).dump(-1, ' ', false, Json::error_handler_t::replace);
}

Value metadata_from_json(std::string_view text) {
  try {
    return value_of(Json::parse(text), 256);
  } catch (const Json::exception&) {
    throw InputError("its JSON is damaged");
  }
}

const Value& required_field(const Value& metadata, std::string_view path) {
  const Value* found = metadata.find(path);
  if (found == nullptr) {
    throw InputError(fmt::format("the saved file lacks the field '{}'", path));
  }
  return *found;
}

Value serialize(const Random& random) { return std::bit_cast<std::int64_t>(random.state()); }

Random random_from(const Value& saved) {
  return Random(std::bit_cast<std::uint64_t>(saved.as<std::int64_t>("a saved generator")));
}

Value serialize(std::span<const std::uint8_t> bytes) {
  std::string digits;
  boost::algorithm::hex(bytes.begin(), bytes.end(), std::back_inserter(digits));
  return digits;
}

std::vector<std::uint8_t> bytes_from(const Value& saved) {
  std::vector<std::uint8_t> bytes;
  try {
    boost::algorithm::unhex(saved.text("saved bytes"), std::back_inserter(bytes));
  } catch (const boost::algorithm::hex_decode_error&) {
    throw InputError("saved bytes are not hexadecimal");
  }
  return bytes;
}

Value serialize(const ImageShape& shape) {
  return std::vector{shape.height, shape.width, shape.channels};
}

ImageShape shape_from(const Value& sides) {
  return {required_field<std::uint16_t>(sides, "0"), required_field<std::uint16_t>(sides, "1"),
          required_field<std::uint16_t>(sides, "2")};
}

Value serialize(const EnvironmentSpec& spaces) {
  const auto of_box = [](const Box& box) -> Value {
    if (box.is_image()) {
      return {{"image", serialize(box.image)}};
    }
    return {{"low", box.low}, {"high", box.high}};
  };
  return {
      {"observations", of_box(spaces.observations)}, {"choices", spaces.actions.choices},
      {"actions", of_box(spaces.actions.range)},     {"time_limit", spaces.time_limit},
      {"clip_rewards", spaces.clip_rewards},         {"steps_per_second", spaces.steps_per_second}};
}

EnvironmentSpec spaces_from(const Value& metadata) {
  const auto box_at = [&](std::string_view key) {
    const Value& box = required_field(metadata, key);
    if (const Value* image = box.find("image")) {
      return pixels(shape_from(*image));
    }
    return Box{required_field<std::vector<float>>(box, "low"),
               required_field<std::vector<float>>(box, "high")};
  };
  return {
      .observations = box_at("observations"),
      .actions = {.choices = required_field<int>(metadata, "choices"), .range = box_at("actions")},
      .time_limit = required_field<std::int64_t>(metadata, "time_limit"),
      .clip_rewards = required_field<bool>(metadata, "clip_rewards"),
      .steps_per_second = required_field<double>(metadata, "steps_per_second")};
}

}  // namespace rung::rl::detail
