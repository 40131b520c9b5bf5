#include <iostream>
#include <nlohmann/json.hpp>
#include <rung/json.hpp>

#include "whole_api.hpp"

namespace whole_api {
namespace {

static_assert(std::derived_from<rung::Error, std::runtime_error>);
static_assert(std::derived_from<rung::InputError, rung::Error>);
static_assert(std::derived_from<rung::BusyError, rung::InputError>);
static_assert(std::derived_from<rung::StorageError, rung::Error>);
static_assert(std::derived_from<rung::UploadError, rung::StorageError>);

void use_value() {
  using rung::Value;
  const Value::List items{nullptr,
                          true,
                          1,
                          1U,
                          0.5,
                          0.5F,
                          "text",
                          std::string("text"),
                          std::string_view("text"),
                          std::vector{1, 2}};
  const Value::Map fields{rung::Field("key", Value::list(items))};
  Value value{{"a", Value()}, {"b", Value::map(fields)}, {"c", Value::map()}};
  value.set("d/e", 1);
  using enum Value::Kind;
  are<Value::Kind>(value.kind(), Null, Bool, Integer, Real, Text, List, Map);
  are<bool>(value.as<bool>(), value == fields[0].value, fields[0] == fields[1]);
  are<int>(value.as<int>("the width"));
  are<std::vector<double>>(value.as<std::vector<double>>());
  are<Value>(value.as<Value>(), *value.find("a"));
  are<std::optional<double>>(value.number());
  are<std::string>(value.text(), value.text("it"), value.as<std::string>(), fields[0].key,
                   rung::to_string(value));
  are<Value::List>(value.items(), value.items("it"));
  are<Value::Map>(value.fields(), value.fields("it"));
  std::cout << value;
}

void use_config() {
  const rung::Config config{{"lr", 0.1}, {"model", {{"width", 64}}}};
  are<double>(config.get<double>("lr"), config.get_or("decay", 0.0));
  are<std::string>(config.get_or("name", "mlp"));
  are<bool>(config.contains("lr"), config == rung::Config(config.to_value()));
  are<rung::Value>(config.at("lr"), *config.find("lr"));
  std::cout << config.with("model/width", 128);
}

void use_result() {
  rung::Result result{{"loss", 0.3}};
  result.set("a", 1).set("b", 2);
  are<double>(result.get<double>("loss"), result.number("loss").value());
  are<rung::Value>(result.at("a"), result.find("a").value());
  are<bool>(result.contains("a"), result.empty());
  are<std::vector<rung::Field>>(result.reported());
  are<std::int64_t>(result.step());
  are<int>(result.attempt());
  std::cout << rung::Result(result.to_value());
}

void use_distributions() {
  rung::Random random(rung::derive_seed(rung::derive_seed(0, 1), "purpose"));
  are<std::uint64_t>(random.bits(), random.below(2), random.state());
  are<double>(random.uniform(), random.normal());

  const rung::Distribution range(rung::uniform(0, 1).to_value());
  are<rung::Distribution>(rung::loguniform(1, 2), rung::randint(1, 4), rung::lograndint(1, 4),
                          rung::randn(), rung::randn(0, 1), rung::quniform(0, 1, 0.5),
                          rung::qloguniform(1, 2, 0.5), rung::qrandint(1, 4),
                          rung::qrandint(1, 4, 2), rung::qlograndint(1, 4),
                          rung::qlograndint(1, 4, 2), rung::qrandn(0, 1, 0.5));
  are<double>(range.low(), range.high(), range.step(), range.mean(), range.draw(random));
  are<rung::Value>(range.nearest(0.5));
}

void use_space() {
  const std::vector<rung::Parameter> options{1, rung::Value(2), rung::uniform(0, 1)};
  const std::vector<rung::NamedParameter> entries{rung::NamedParameter("a", 1)};
  are<std::string>(entries[0].key);
  are<rung::Parameter>(
      entries[0].parameter, rung::grid(options), rung::grid(std::vector{1, 2}),
      rung::choice(options), rung::choice(std::vector{1, 2}), rung::list({1, 2}),
      rung::list(options), rung::map(entries), rung::when("a", std::vector<rung::Value>{1}, 2),
      rung::computed([](const rung::Config&, rung::Random& random) { return random.uniform(); }));

  const rung::Space space{
      {"kind", rung::choice({"sgd", "adam"})},
      {"model", {{"width", rung::grid({64, 128})}}},
      {"momentum", rung::when("kind", {"sgd"}, rung::uniform(0, 1))},
      {"copy", rung::computed([](const rung::Config& config) { return config.at("kind"); })}};
  are<rung::Space>(rung::Space(), rung::Space(entries), rung::Space(space.to_value()));
  const rung::Dimension& dimension = space.dimensions().front();
  are<std::size_t>(dimension.index);
  are<std::string>(dimension.path);
  are<std::optional<rung::Distribution>>(dimension.distribution);
  are<bool>(space.contains({}));
  const auto first = [](const rung::Dimension&) { return 0.0; };
  are<rung::Config>(space.build(first), space.build(first, 1), space.sample(1),
                    space.grid_point(0, 1));
  are<std::vector<std::optional<double>>>(space.locate({}));
  are<std::int64_t>(space.grid_size());
}

template <class T>
void use_json() {
  const nlohmann::json json = T();
  are<T>(json.get<T>());
}

void use_images() {
  const std::vector<rung::Image> frames{{.height = 1, .width = 1, .channels = 1, .pixels = {0}}};
  are<bool>(frames[0].empty(), frames[0] == rung::Image());
  are<rung::Value>(rung::png(frames[0]), rung::gif(frames), rung::gif(frames, 30));
  rung::GifEncoder encoder;
  encoder = rung::GifEncoder(30);
  encoder.add(frames[0]);
  are<std::string>(encoder.finish());
}

void use_objectives() {
  const rung::Objective objective{.metric = "loss", .mode = rung::Mode::Min};
  const rung::Constraint constraint{.metric = "latency", .low = 0, .high = 1};
  are<rung::Mode>(rung::Mode::Max, rung::maximize("reward").mode);
  are<std::optional<double>>(objective.score({}));
  are<bool>(objective.empty(), constraint == rung::at_most("latency", 1),
            objective == rung::minimize("loss"), rung::outranks(1, 0),
            rung::at_least("a", 0) == rung::at_most("a", 1));
}

}  // namespace

void use_values() {
  use_value();
  use_config();
  use_result();
  use_distributions();
  use_space();
  use_json<rung::Value>();
  use_json<rung::Config>();
  use_json<rung::Result>();
  use_json<rung::Space>();
  use_images();
  use_objectives();
}

}  // namespace whole_api
