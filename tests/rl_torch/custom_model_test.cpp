#include <ATen/Parallel.h>
#include <gmock/gmock.h>

#include <future>

#include "rl_torch/learner_rig.hpp"
#include "rl_torch/models.hpp"
#include "support/refusal.hpp"
#include "support/scratch_dir.hpp"

namespace rung::rl::detail::rig {
namespace {

LearnerSpec spec_with(Catalog::ModelMaker make, std::uint64_t seed = 1) {
  return {.network = {.inputs = 4, .outputs = 2, .custom_model = "mine"},
          .make_model = std::move(make),
          .seed = seed};
}

Floats part_of(const Learner& learner, const Floats& flat, const std::string& name) {
  auto begin = flat.begin();
  for (const Part& part : learner.layout()) {
    const auto end = begin + static_cast<std::ptrdiff_t>(part.size());
    if (part.name == name) {
      return {begin, end};
    }
    begin = end;
  }
  throw Error("there is no part " + name);
}

TEST(CustomModel, KeepsBuffersAndFrozenWeightsOutOfTheOptimiser) {
  const LearnerSpec spec = spec_with(awkward_model);
  const auto learner = torch_backend().make_learner(spec);
  std::vector<std::string> names;
  for (const Part& part : learner->layout()) {
    names.push_back((part.is_trained ? "" : "kept ") + part.name);
  }
  EXPECT_THAT(names,
              testing::ElementsAre("unused", "hidden.weight", "hidden.bias", "policy.weight",
                                   "policy.bias", "value.weight", "value.bias", "norm.weight",
                                   "norm.bias", "kept frozen", "kept norm.running_mean",
                                   "kept norm.running_var", "kept norm.num_batches_tracked"));

  const Floats before = learner->weights();
  const Sample sample(*learner, spec.network);
  train(*learner, sample);
  const Floats after = learner->weights();
  for (const char* name : {"unused", "frozen"}) {
    EXPECT_EQ(part_of(*learner, after, name), part_of(*learner, before, name)) << name;
  }
  for (const char* name : {"hidden.weight", "norm.running_mean"}) {
    EXPECT_NE(part_of(*learner, after, name), part_of(*learner, before, name)) << name;
  }
  EXPECT_EQ(part_of(*learner, learner->gradients(), "unused"), Floats(3));
  EXPECT_EQ(part_of(*learner, after, "norm.num_batches_tracked"), Floats{3});

  const auto other = torch_backend().make_learner(spec_with(awkward_model, 2));
  other->copy_gradients(*learner);
  EXPECT_EQ(part_of(*other, other->weights(), "norm.running_var"),
            part_of(*learner, after, "norm.running_var"));
  other->copy_weights(*learner);
  EXPECT_EQ(other->weights(), after);
  EXPECT_EQ(outputs_of(*other, spec.network, sample.observations),
            outputs_of(*learner, spec.network, sample.observations));
}

TEST(CustomModel, DrawsFromItsSeedAloneAndLeavesTheHostsGenerator) {
  const auto trained_weights = [](std::uint64_t seed) {
    const LearnerSpec spec = spec_with(awkward_model, seed);
    const auto learner = torch_backend().make_learner(spec);
    const Sample sample(*learner, spec.network);
    for (int i = 0; i < 5; ++i) {
      train(*learner, sample);
    }
    return learner->weights();
  };
  at::manual_seed(7);
  const at::Tensor hosts_draw = at::rand({4});
  at::manual_seed(7);

  std::vector<std::future<Floats>> concurrent;
  concurrent.reserve(4);
  for (std::uint64_t seed = 0; seed < 4; ++seed) {
    concurrent.push_back(std::async(std::launch::async, trained_weights, seed));
  }
  for (std::uint64_t seed = 0; seed < 4; ++seed) {
    EXPECT_EQ(concurrent[seed].get(), trained_weights(seed));
  }
  EXPECT_NE(trained_weights(0), trained_weights(1));
  EXPECT_TRUE(at::rand({4}).equal(hosts_draw));
}

TEST(CustomModel, RunsOnItsOwnNumberOfThreadsWhicheverThreadCalls) {
  int seen = 0;
  LearnerSpec spec = spec_with(small_model([&](const Prediction& given) {
    seen = at::get_num_threads();
    return given;
  }));
  const auto on_one = torch_backend().make_learner(spec);
  spec.threads = 3;
  const auto on_three = torch_backend().make_learner(spec);
  std::thread([&] {
    outputs_of(*on_one, spec.network, Floats(4));
    EXPECT_EQ(seen, 1);
    outputs_of(*on_three, spec.network, Floats(4));
    EXPECT_EQ(seen, 3);
  }).join();
}

TEST(CustomModel, IsToldWhatIsWrongWithIt) {
  const auto make = [](const SmallModel::Edit& edit) {
    return torch_backend().make_learner(spec_with(small_model(edit)));
  };
  EXPECT_REFUSED("'mine' gave Float [2, 1] as its outputs, and needs Float [2, 2]",
                 make([](const Prediction& p) { return Prediction{p.values, p.values}; }));
  EXPECT_REFUSED("gave Double [2, 2] as its outputs", make([](const Prediction& p) {
                   return Prediction{p.outputs.to(at::kDouble), p.values};
                 }));
  EXPECT_REFUSED("gave nothing as its values, and needs Float [2]",
                 make([](const Prediction& p) { return Prediction{p.outputs}; }));
  EXPECT_THAT([&] { make([](const Prediction& p) { return Prediction{p.values.mm(p.values)}; }); },
              testing::ThrowsMessage<InputError>(
                  testing::AllOf(testing::HasSubstr("'mine' failed on observations [2, 4]: mat1"),
                                 testing::Not(testing::HasSubstr("\n")))));
  EXPECT_REFUSED("its maker returned nothing",
                 torch_backend().make_learner(spec_with([](const ModelSpec&) { return nullptr; })));
  EXPECT_REFUSED("has nothing to train",
                 torch_backend().make_learner(spec_with([](const ModelSpec& spec) {
                   auto model = small_model()(spec);
                   for (const at::Tensor& parameter : model->parameters()) {
                     parameter.requires_grad_(false);
                   }
                   return model;
                 })));
  EXPECT_REFUSED("has 259 weights, but was given 3", make(std::identity())->set_weights(Floats(3)));

  // The trace records the first of these numbers as a constant.
  const LearnerSpec untraceable = spec_with(small_model([](const Prediction& p) {
    return Prediction{p.outputs + p.values.sum().item<float>(), p.values};
  }));
  const test::ScratchDir dir;
  EXPECT_REFUSED("'mine' cannot be written as TorchScript",
                 torch_backend().write_script(untraceable, Floats(259, 0.5F), {}, {},
                                              dir.path() / "policy.pt"));
  // Only large observations take the second branch.
  const LearnerSpec branching = {
      .network = untraceable.network,
      .make_model = small_model([](const Prediction& p) {
        return Prediction{p.values.abs().max().item<float>() < 16 ? p.outputs : -p.outputs,
                          p.values};
      })};
  EXPECT_REFUSED(
      "cannot be written as TorchScript",
      torch_backend().write_script(branching, Floats(259, 0.5F), {}, {}, dir.path() / "policy.pt"));
}

}  // namespace
}  // namespace rung::rl::detail::rig
