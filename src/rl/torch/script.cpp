#include "rl/torch/script.hpp"

#include <ATen/ops/arange.h>
#include <torch/csrc/jit/api/module.h>
#include <torch/csrc/jit/frontend/tracer.h>
#include <torch/csrc/jit/python/update_graph_executor_opt.h>

#include <algorithm>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

#include "rl/networks/distribution.hpp"
#include "rl/torch/device.hpp"
#include "rl/torch/module.hpp"

namespace rung::rl::detail::libtorch {
namespace {

namespace jit = torch::jit;

/// Returns the script's expression for `x` put through the affine map.
std::string add_affine(jit::Module& script, const std::string& name, const Affine& affine,
                       const std::string& x, const Device& cpu) {
  const auto add = [&](const std::string& part, const std::vector<float>& numbers) {
    script.register_buffer(name + part, cpu.upload(numbers));
    return "self." + name + part;
  };
  const std::string scale = add("_scale", affine.scale);
  const std::string shift = add("_shift", affine.shift);
  const std::string low = add("_low", affine.low);
  const std::string high = add("_high", affine.high);
  return c10::str("torch.clamp(", x, " * ", scale, " + ", shift, ", ", low, ", ", high, ")");
}

/// A script keeps any numbers behind the frames, in one row.
at::Tensor outputs_of(Module& module, const Network& network, const at::Tensor& inputs) {
  const auto pixels = static_cast<std::int64_t>(network.frames.levels());
  return module
      .infer(pixels > 0 && network.numbers() > 0 ? Feed{.observations = inputs.slice(1, 0, pixels),
                                                        .numbers = inputs.slice(1, pixels)}
                                                 : Feed{inputs})
      .outputs;
}

/// Gives the script the module's weights, and its outputs as the method `traced`.
void add_trace(jit::Module& script, Module& module, const Network& network,
               const at::Tensor& example) {
  for (std::size_t i = 0; i < module.layout().size(); ++i) {
    std::string name = "network_" + module.layout()[i].name;
    std::ranges::replace(name, '.', '_');
    script.register_buffer(name, module.tensors()[i].requires_grad_(false));
  }
  const auto traced = jit::tracer::trace(
      {example},
      [&](const jit::Stack& inputs) -> jit::Stack {
        return {outputs_of(module, network, inputs[0].toTensor())};
      },
      [](const at::Tensor&) { return std::string(); }, /*strict=*/true, /*force_outplace=*/false,
      &script);
  script.type()->addMethod(script._ivalue()->compilation_unit()->create_function(
      c10::QualifiedName(*script.type()->name(), "traced"), traced.first->graph));
}

bool gives(jit::Module& script, const std::string& method, const at::Tensor& inputs,
           const at::Tensor& expected) {
  const jit::GraphOptimizerEnabledGuard as_written(false);
  try {
    const at::Tensor outputs = script.get_method(method)({inputs.clone()}).toTensor();
    return outputs.sizes() == expected.sizes() &&
           outputs.allclose(expected, 1e-3, 1e-4, /*equal_nan=*/true);
  } catch (const std::exception&) {
    return false;
  }
}

/// Returns the name of a method that gives the module's outputs for any number of rows.
std::string add_network(jit::Module& script, Module& module, const Network& network) {
  const auto inputs = static_cast<std::int64_t>(network.inputs);
  // Rows from near 0 to the normaliser's limit, so that a branch on their values shows.
  constexpr std::int64_t rows = 32;
  const at::Tensor sizes = at::arange(rows, at::kFloat).div(rows - 1).square().mul(10).add(0.01);
  const at::Tensor examples = at::arange(rows * inputs, at::kFloat)
                                  .mul(2.4)
                                  .cos()
                                  .view({rows, inputs})
                                  .mul(sizes.view({rows, 1}));
  const at::Tensor expected = outputs_of(module, network, examples.clone());
  add_trace(script, module, network, examples.slice(0, 0, 1).clone());
  if (gives(script, "traced", examples, expected)) {
    return "traced";
  }
  // A trace takes what C++ read from `size(0)` for a constant.
  script.define(
      "def row_by_row(self, x):\n"
      "    return torch.cat([self.traced(row) for row in x.split(1)])\n");
  if (gives(script, "row_by_row", examples, expected)) {
    return "row_by_row";
  }
  throw InputError("the custom model '" + network.custom_model +
                   "' cannot be written as TorchScript: its trace gives other outputs than it "
                   "does. Its forward must not branch on a tensor's values, or draw at random");
}

/// Returns the script's expression for the best action, in the network's units.
std::string best_action(const Distribution& policy) {
  if (is_continuous(policy.head)) {
    return policy.head == Head::SquashedGaussian ? "outputs.chunk(2, 1)[0].tanh()"
                                                 : "outputs.chunk(2, 1)[0]";
  }
  std::vector<std::string> columns(policy.action_size());
  for (const auto [place, first_logit, count] : policy.choices) {
    columns[place] =
        c10::str("outputs.narrow(1, ", first_logit, ", ", count, ").argmax(1).float()");
  }
  for (std::size_t i = 0; i < policy.reals.size(); ++i) {
    columns[policy.reals[i]] = c10::str("outputs.select(1, ", policy.first_mean + i, ")");
  }
  return "torch.stack([" + c10::Join(", ", columns) + "], 1)";
}

/// Channels last have as many numbers, and would give wrong actions. A flat row cannot be checked.
std::string shape_check(const Network& network) {
  if (!network.sees_pictures()) {
    return "";
  }
  const auto [height, width, channels] = network.frames.stacked();
  const std::string sides = c10::str(channels, ", ", height, ", ", width, "]");
  return c10::str("    assert observations.dim() < 4 or observations.size()[1:] == [", sides,
                  ", 'the frames must be [rows, ", sides, "'\n");
}

void save_script(const jit::Module& script, const std::filesystem::path& file) {
  // Through memory, so that a full disk is a StorageError.
  std::ostringstream archive;
  script.save(archive);
  std::ofstream out(file, std::ios::binary);
  out << archive.view();
  out.close();
  if (!out) {
    throw StorageError("cannot write '" + file.string() + "'");
  }
}

}  // namespace

void write_script(const LearnerSpec& spec, std::span<const float> weights,
                  const Affine& observations, const Affine& actions,
                  const std::filesystem::path& file) {
  const Device cpu(std::nullopt, spec.threads);
  cpu.run([&] {
    const std::unique_ptr<Module> module = make_module(spec, cpu);
    module->set_weights(cpu.upload(weights));

    jit::Module script("Policy");
    script.register_attribute("training", c10::BoolType::get(), false);
    const std::string network = add_network(script, *module, spec.network);
    std::string parameters = "observations";
    std::string inputs = "observations.flatten(1).float()";
    if (!spec.network.sees_pictures()) {
      inputs = add_affine(script, "observation", observations, "observations.float()", cpu);
    } else if (spec.network.numbers() > 0) {
      parameters += ", numbers";
      inputs = c10::str("torch.cat([", inputs, ", ",
                        add_affine(script, "observation", observations, "numbers.float()", cpu),
                        "], 1)");
    }
    const std::string best =
        is_one_choice(spec.network.head)
            ? "outputs.argmax(1)"
            : add_affine(script, "action", actions, best_action(Distribution(spec.network)), cpu);
    script.define(c10::str("def forward(self, ", parameters, "):\n", shape_check(spec.network),
                           "    outputs = self.", network, "(", inputs, ")\n    return ", best,
                           "\n"));
    save_script(script, file);
  });
}

}  // namespace rung::rl::detail::libtorch
