#include <gmock/gmock.h>

#include <memory>
#include <stdexcept>

#include "made_up_data.hpp"
#include "mlp.hpp"
#include "rung/run.hpp"

namespace fashion {
namespace {

class MlpTrainable : public MadeUpData {
 protected:
  /// Trains one trial up to the fourth epoch, with a checkpoint at each.
  rung::Analysis train(const std::filesystem::path& restore = {}) const {
    const auto data = std::make_shared<const TuningData>(load_dataset(dir, 200).tuning);
    return rung::run({.trainable = rung::trainable<Mlp>(data),
                      .space = {{"lr", 0.003},
                                {"weight_decay", 0.1},
                                {"batch_size", 8},
                                {"width", 32},
                                {"depth", 2},
                                {"epochs", 4}},
                      .objective = rung::maximize("val_accuracy"),
                      .stop = {.at_least = {{"training_iteration", 4}}},
                      .checkpoints = {.every_iterations = 1, .restore = restore}});
  }
};

TEST_F(MlpTrainable, LearnsAndItsCheckpointScoresUnseenImages) {
  const rung::Analysis analysis = train();
  const rung::TrialInfo& trial = analysis.best();
  EXPECT_EQ(trial.last_result.get<double>("val_accuracy"), 1);
  EXPECT_EQ(load_network(trial.config, trial.checkpoints.back().path)
                .accuracy(load_dataset(dir, 10).test),
            1);
}

TEST_F(MlpTrainable, CarriesOnFromACheckpointBitForBit) {
  const rung::Analysis straight = train();
  const auto& expected = straight.best().checkpoints;
  ASSERT_EQ(expected.size(), 4);

  const rung::Analysis restored = train(expected[1].path);
  const auto& actual = restored.best().checkpoints;
  ASSERT_EQ(actual.size(), 2);
  const std::string network = read_file(expected.back().path / "network.bin");
  EXPECT_FALSE(network.empty());
  EXPECT_TRUE(read_file(actual.back().path / "network.bin") == network);
}

TEST_F(MlpTrainable, RefusesANetworkOfAnotherShape) {
  Network(16, 1, 0).save(dir / "saved");
  for (const int width : {8, 32}) {
    EXPECT_THAT([&] { Network(width, 1, 0).load(dir / "saved"); },
                testing::ThrowsMessage<std::runtime_error>(testing::HasSubstr("of this shape")));
  }
}

}  // namespace
}  // namespace fashion
