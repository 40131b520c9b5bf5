#pragma once

// Conversions between nlohmann's JSON types and `Value`, `Config`, `Result` and `Space`:
//   nlohmann::json json = config;
//   auto space = json.get<rung::Space>();
// They are templates, so they work with whichever version of that library the program uses.

#include <concepts>
#include <cstdint>
#include <nlohmann/json.hpp>
#include <string>
#include <utility>

#include "rung/config.hpp"
#include "rung/error.hpp"
#include "rung/result.hpp"
#include "rung/space.hpp"
#include "rung/value.hpp"

namespace rung {

namespace detail {

template <class T>
concept MapLike = std::same_as<T, Config> || std::same_as<T, Result> || std::same_as<T, Space>;

template <class Json>
Value value_from_json(const Json& json, int levels_left) {
  if (levels_left == 0) {
    throw InputError("the JSON is nested more than 256 deep");
  }
  if (json.is_object()) {
    Value::Map fields;
    for (auto entry = json.begin(); entry != json.end(); ++entry) {
      fields.emplace_back(entry.key(), value_from_json(entry.value(), levels_left - 1));
    }
    return Value::map(std::move(fields));
  }
  if (json.is_array()) {
    Value::List items;
    for (const Json& item : json) {
      items.push_back(value_from_json(item, levels_left - 1));
    }
    return Value::list(std::move(items));
  }
  switch (json.type()) {
    case Json::value_t::null: return {};
    case Json::value_t::boolean: return json.template get<bool>();
    case Json::value_t::number_integer: return json.template get<std::int64_t>();
    case Json::value_t::number_unsigned: return json.template get<std::uint64_t>();
    case Json::value_t::number_float: return json.template get<double>();
    case Json::value_t::string: return json.template get<std::string>();
    default: throw InputError(std::string("a rung::Value cannot hold ") + json.type_name());
  }
}

}  // namespace detail

template <class Json, std::same_as<Value> T>
void to_json(Json& json, const T& value) {
  switch (value.kind()) {
    case Value::Kind::Null: json = nullptr; break;
    case Value::Kind::Bool: json = value.template as<bool>(); break;
    case Value::Kind::Integer: json = value.template as<std::int64_t>(); break;
    case Value::Kind::Real: json = value.template as<double>(); break;
    case Value::Kind::Text: json = value.text(); break;
    case Value::Kind::List:
      json = Json::array();
      for (const Value& item : value.items()) {
        to_json(json.emplace_back(), item);
      }
      break;
    case Value::Kind::Map:
      json = Json::object();
      for (const Field& field : value.fields()) {
        to_json(json[field.key], field.value);
      }
      break;
  }
}

template <class Json, detail::MapLike T>
void to_json(Json& json, const T& map) {
  to_json(json, map.to_value());
}

template <class Json, std::same_as<Value> T>
void from_json(const Json& json, T& value) {
  value = detail::value_from_json(json, 256);
}

template <class Json, detail::MapLike T>
void from_json(const Json& json, T& map) {
  map = T(detail::value_from_json(json, 256));
}

}  // namespace rung
