#include "rl/base/metadata.hpp"

#include <fmt/core.h>

#include <bit>
#include <boost/algorithm/hex.hpp>
#include <cmath>
#include <nlohmann/json.hpp>

#include "rung/error.hpp"
#include "rung/json.hpp"

namespace rung::rl::detail {
namespace {

using Json = nlohmann::json;

/// JSON has no NaN or infinity, so they are written as {"$real": "NaN"}.
constexpr const char* real_mark = "$real";

void mark_reals(Json& json) {
  if (json.is_structured()) {
    for (Json& part : json) {
      mark_reals(part);
    }
  } else if (json.is_number_float() && !std::isfinite(json.get<double>())) {
    json = Json::object({{real_mark, to_string(Value(json.get<double>()))}});
  }
}

/// For the parser, which calls it as each part ends.
bool unmark_real(int /*depth*/, Json::parse_event_t event, Json& part) {
  if (event == Json::parse_event_t::object_end && part.size() == 1 && part.contains(real_mark)) {
    part = std::strtod(part[real_mark].get<std::string>().c_str(), nullptr);
  }
  return true;
}

}  // namespace

std::string metadata_to_json(const Value& metadata) {
  Json json = metadata;
  mark_reals(json);
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

Value metadata_from_json(std::string_view text) {
  try {
    return Json::parse(text, unmark_real).get<Value>();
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
  Value all{
      {"observations", of_box(spaces.observations)}, {"choices", spaces.actions.choices},
      {"actions", of_box(spaces.actions.range)},     {"time_limit", spaces.time_limit},
      {"clip_rewards", spaces.clip_rewards},         {"steps_per_second", spaces.steps_per_second}};
  Value::List insets;
  for (const Inset& inset : spaces.observations.insets) {
    insets.push_back({{"first", inset.first},
                      {"shape", serialize(inset.shape)},
                      {"has_reals", inset.has_reals},
                      {"is_optional", inset.is_optional}});
  }
  if (!insets.empty()) {
    all.set("insets", Value::list(std::move(insets)));
  }
  if (!spaces.actions.choice_counts.empty()) {
    all.set("choice_counts", spaces.actions.choice_counts);
  }
  return all;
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
  EnvironmentSpec spaces{
      .observations = box_at("observations"),
      .actions = {.choices = required_field<int>(metadata, "choices"), .range = box_at("actions")},
      .time_limit = required_field<std::int64_t>(metadata, "time_limit"),
      .clip_rewards = required_field<bool>(metadata, "clip_rewards"),
      .steps_per_second = required_field<double>(metadata, "steps_per_second")};
  if (const Value* insets = metadata.find("insets")) {
    for (const Value& inset : insets->items()) {
      spaces.observations.insets.push_back(
          {required_field<std::size_t>(inset, "first"), shape_from(required_field(inset, "shape")),
           required_field<bool>(inset, "has_reals"), required_field<bool>(inset, "is_optional")});
    }
  }
  if (const Value* counts = metadata.find("choice_counts")) {
    spaces.actions.choice_counts = counts->as<std::vector<int>>("choice_counts");
  }
  return spaces;
}

}  // namespace rung::rl::detail
