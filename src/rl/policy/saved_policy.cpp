#include "rl/policy/saved_policy.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <string_view>

#include "rl/environments/group.hpp"
#include "rl/environments/observation_parts.hpp"

namespace rung::rl::detail {
namespace {

constexpr std::string_view weight_prefix = "model.";
constexpr std::array<std::string_view, 4> activation_names{"linear", "tanh", "relu", "elu"};
constexpr std::array<std::string_view, 5> head_names{"categorical", "gaussian", "q_values",
                                                     "squashed_gaussian", "multi_action"};
constexpr std::array<std::string_view, 3> then_names{"activate", "activate_and_pool",
                                                     "residual_blocks"};

template <class Enum>
Enum enum_from(const Value& metadata, std::string_view path,
               std::span<const std::string_view> names) {
  const auto found = std::ranges::find(names, required_field(metadata, path).text(path));
  if (found == names.end()) {
    throw InputError(fmt::format("the saved '{}' is unknown: {}", path,
                                 to_string(required_field(metadata, path))));
  }
  return static_cast<Enum>(found - names.begin());
}

Value describe(const Convolution& layer) {
  return {{"channels", layer.channels},
          {"kernel", std::vector{layer.kernel[0], layer.kernel[1]}},
          {"stride", std::vector{layer.stride[0], layer.stride[1]}},
          {"is_padded", layer.is_padded},
          {"then", then_names[static_cast<std::size_t>(layer.then)]}};
}

std::vector<Convolution> convolutions_from(const Value& metadata) {
  std::vector<Convolution> layers;
  for (const Value& layer : metadata.items()) {
    const auto size = [&](std::string_view path) {
      const auto number = required_field<std::size_t>(layer, path);
      if (number == 0 || number > 65'536) {
        throw InputError(fmt::format("a saved convolution has a '{}' out of range", path));
      }
      return number;
    };
    layers.push_back({.channels = size("channels"),
                      .kernel = {size("kernel/0"), size("kernel/1")},
                      .stride = {size("stride/0"), size("stride/1")},
                      .is_padded = required_field<bool>(layer, "is_padded"),
                      .then = enum_from<Convolution::Then>(layer, "then", then_names)});
  }
  return layers;
}

Value describe(const Network& network) {
  Value::List convolutions;
  for (const Convolution& layer : network.convolutions) {
    convolutions.push_back(describe(layer));
  }
  const auto name_of = [](Activation kind) {
    return activation_names[static_cast<std::size_t>(kind)];
  };
  Value described{{"inputs", network.inputs},
                  {"outputs", network.outputs},
                  {"head", head_names[static_cast<std::size_t>(network.head)]},
                  {"has_value", network.has_value},
                  {"shared", network.shared},
                  {"policy", network.policy},
                  {"value", network.value},
                  {"shared_activation", name_of(network.shared_activation)},
                  {"branch_activation", name_of(network.branch_activation)},
                  {"has_free_log_std", network.has_free_log_std},
                  {"squashes_mean", network.squashes_mean},
                  {"custom_model", network.custom_model},
                  {"custom_options", network.custom_options.to_value()},
                  {"stage", network.stage},
                  {"frames",
                   {{"shape", serialize(network.frames.shape)},
                    {"history", network.frames.history},
                    {"is_centred", network.frames.is_centred},
                    {"brightest", network.frames.brightest}}},
                  {"convolutions", Value::list(std::move(convolutions))},
                  {"convolution_activation", name_of(network.convolution_activation)},
                  {"has_value_convolutions", network.has_value_convolutions},
                  {"has_prelu", network.has_prelu},
                  {"lstm_cells", network.lstm_cells}};
  if (const Atoms& atoms = network.atoms; atoms.count > 1) {
    described.set("atoms", {{"count", atoms.count}, {"low", atoms.low}, {"high", atoms.high}});
  }
  if (network.is_noisy) {
    described.set("is_noisy", true);
  }
  return described;
}

Atoms atoms_from(const Value* metadata) {
  if (metadata == nullptr) {
    return {};
  }
  const Atoms atoms{.count = required_field<std::uint16_t>(*metadata, "count"),
                    .low = required_field<float>(*metadata, "low"),
                    .high = required_field<float>(*metadata, "high")};
  if (atoms.count < 2 || atoms.count > most_atoms) {
    throw InputError("the saved 'atoms/count' is out of range");
  }
  return atoms;
}

Network network_from(const Value& metadata) {
  using Widths = std::vector<std::size_t>;
  const Value* brightest = metadata.find("frames/brightest");
  return {
      .inputs = required_field<std::size_t>(metadata, "inputs"),
      .outputs = required_field<std::size_t>(metadata, "outputs"),
      .head = enum_from<Head>(metadata, "head", head_names),
      .has_value = required_field<bool>(metadata, "has_value"),
      .shared = required_field<Widths>(metadata, "shared"),
      .policy = required_field<Widths>(metadata, "policy"),
      .value = required_field<Widths>(metadata, "value"),
      .shared_activation = enum_from<Activation>(metadata, "shared_activation", activation_names),
      .branch_activation = enum_from<Activation>(metadata, "branch_activation", activation_names),
      .has_free_log_std = required_field<bool>(metadata, "has_free_log_std"),
      .squashes_mean = required_field<bool>(metadata, "squashes_mean"),
      .custom_model = required_field<std::string>(metadata, "custom_model"),
      .custom_options = Config(required_field(metadata, "custom_options")),
      .stage = required_field<int>(metadata, "stage"),
      .frames = {.shape = shape_from(required_field(metadata, "frames/shape")),
                 .history = required_field<std::uint16_t>(metadata, "frames/history"),
                 .is_centred = required_field<bool>(metadata, "frames/is_centred"),
                 .brightest = brightest != nullptr ? brightest->as<float>("frames/brightest")
                                                   : full_brightness},
      .convolutions = convolutions_from(required_field(metadata, "convolutions")),
      .convolution_activation =
          enum_from<Activation>(metadata, "convolution_activation", activation_names),
      .has_value_convolutions = required_field<bool>(metadata, "has_value_convolutions"),
      .has_prelu = required_field<bool>(metadata, "has_prelu"),
      .lstm_cells = required_field<std::uint16_t>(metadata, "lstm_cells"),
      .atoms = atoms_from(metadata.find("atoms")),
      .is_noisy =
          metadata.find("is_noisy") != nullptr && required_field<bool>(metadata, "is_noisy")};
}

void put_affine(Snapshot& saved, const std::string& name, const Affine& affine) {
  saved.put(name + ".scale", affine.scale);
  saved.put(name + ".shift", affine.shift);
  saved.put(name + ".low", affine.low);
  saved.put(name + ".high", affine.high);
}

Affine affine_from(const Snapshot& saved, const std::string& name, std::size_t size) {
  return {.scale = saved.numbers(name + ".scale", size),
          .shift = saved.numbers(name + ".shift", size),
          .low = saved.numbers(name + ".low", size),
          .high = saved.numbers(name + ".high", size)};
}

bool takes_observations(const Network& network, const Box& observations) {
  const Frames& frames = network.frames;
  const std::size_t channels = picture_in(observations).channels;
  if (channels == 0) {
    return frames == Frames() && network.convolutions.empty() &&
           network.inputs == observations.size();
  }
  return network.inputs == frames.levels() + numbers_in(observations).size() &&
         frames.brightest >= 1 && network.convolved().size() > 0 &&
         (observations.insets.empty() || !network.convolutions.empty()) &&
         (frames.shape.channels == channels || (frames.shape.channels == 1 && channels >= 3));
}

bool gives_actions(const Network& network, const ActionSpace& actions) {
  return is_one_choice(network.head) == actions.is_discrete() &&
         (network.head == Head::MultiAction) != actions.choice_counts.empty() &&
         network.outputs == outputs_for(actions) &&
         (!network.has_free_log_std || network.action_reals() > 0);
}

void check_network_fits(const Network& network, const EnvironmentSpec& spaces) {
  const auto has_empty_layer = [](const auto& widths) {
    return std::ranges::count(widths, 0U) > 0;
  };
  const bool is_built_in_q = network.head == Head::QValues && network.custom_model.empty() &&
                             !network.has_value_convolutions;
  if (((network.atoms.count > 1 || network.is_noisy) && !is_built_in_q) ||
      !takes_observations(network, spaces.observations) ||
      !gives_actions(network, spaces.actions) ||
      std::ranges::any_of(std::array{network.shared, network.policy, network.value},
                          has_empty_layer)) {
    throw InputError("the saved network does not fit the saved spaces");
  }
}

}  // namespace

Value serialize(const Task& task) {
  return {{"env", task.env},
          {"env_config", task.env_config.to_value()},
          {"horizon", task.horizon},
          {"max_length", task.max_length},
          {"processes", task.processes},
          {"timeout_seconds", task.timeout_seconds}};
}

void write_policy(const PolicyPlan& plan, const Learner& learner,
                  const std::filesystem::path& file) {
  Snapshot saved{.metadata = {{"algorithm", plan.algorithm},
                              {"task", serialize(plan.task)},
                              {"spaces", serialize(plan.spaces)},
                              {"stages", plan.stages},
                              {"network", describe(plan.network)},
                              {"exploration",
                               {{"samples", plan.exploration.samples},
                                {"temperature", plan.exploration.temperature},
                                {"epsilon", plan.exploration.epsilon}}}}};
  if (plan.has_scaled_rewards) {
    saved.metadata.set("has_scaled_rewards", true);
  }
  put_affine(saved, "observations", plan.observations);
  put_affine(saved, "actions", plan.actions);
  const std::vector<float> weights = learner.weights();
  auto next = weights.begin();
  for (const Part& part : learner.layout()) {
    const auto end = next + static_cast<std::ptrdiff_t>(part.size());
    saved.tensors[std::string(weight_prefix) + part.name] = {part.shape, {next, end}};
    next = end;
  }
  saved.write(file);
}

PolicyPlan read_plan(const Snapshot& saved) {
  const Value& metadata = saved.metadata;
  PolicyPlan plan{
      .algorithm = required_field<std::string>(metadata, "algorithm"),
      .task = {.env = required_field<std::string>(metadata, "task/env"),
               .env_config = Config(required_field(metadata, "task/env_config")),
               .horizon = required_field<std::int64_t>(metadata, "task/horizon"),
               .max_length = required_field<std::int64_t>(metadata, "task/max_length"),
               .processes = required_field<std::size_t>(metadata, "task/processes"),
               .timeout_seconds =
                   std::clamp(required_field<double>(metadata, "task/timeout_seconds"), 1e-3, 1e9)},
      .spaces = spaces_from(required_field(metadata, "spaces")),
      .network = network_from(required_field(metadata, "network")),
      .exploration = {.samples = required_field<bool>(metadata, "exploration/samples"),
                      .temperature = required_field<float>(metadata, "exploration/temperature"),
                      .epsilon = required_field<double>(metadata, "exploration/epsilon")},
      .stages = required_field(metadata, "stages"),
      .has_scaled_rewards = metadata.find("has_scaled_rewards") != nullptr};
  check_spec(plan.spaces, "the saved environment");
  plan.network.frames.has_reals = has_real_levels(plan.spaces.observations);
  plan.network.choice_counts = plan.spaces.actions.choice_counts;
  check_network_fits(plan.network, plan.spaces);
  plan.observations = affine_from(saved, "observations", plan.network.numbers());
  plan.actions = affine_from(saved, "actions", plan.spaces.actions.size());
  return plan;
}

const Tensor* find_weights(const Snapshot& saved, const std::string& name) {
  const auto found = saved.tensors.find(std::string(weight_prefix) + name);
  return found != saved.tensors.end() && found->second.bytes.empty() ? &found->second : nullptr;
}

std::vector<float> read_weights(const Snapshot& saved, const std::vector<Part>& layout) {
  const std::string start = "the saved network is not the one that is asked for: ";
  std::vector<float> weights;
  for (const Part& part : layout) {
    const Tensor* found = find_weights(saved, part.name);
    if (found == nullptr) {
      throw InputError(fmt::format("{}it lacks '{}'", start, part.name));
    }
    const Tensor& tensor = *found;
    if (tensor.shape != part.shape) {
      throw InputError(fmt::format("{}its '{}' is {}, not {}", start, part.name,
                                   to_string(tensor.shape), to_string(part.shape)));
    }
    weights.insert(weights.end(), tensor.numbers.begin(), tensor.numbers.end());
  }
  const auto is_weight = [](const auto& entry) { return entry.first.starts_with(weight_prefix); };
  if (std::ranges::count_if(saved.tensors, is_weight) != std::ssize(layout)) {
    throw InputError(start + "it has more layers");
  }
  return weights;
}

}  // namespace rung::rl::detail
