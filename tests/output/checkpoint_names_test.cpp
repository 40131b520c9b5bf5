#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "rung/run.hpp"
#include "support/captured_process.hpp"
#include "support/file_text.hpp"
#include "support/scratch_dir.hpp"
#include "support/stored_walk.hpp"

namespace rung::test {
namespace {

/// It saves its second step only once that result is in `result.json`, and the others at once.
class SlowSaver : public Trainable {
 public:
  Result step() override { return {{"loss", ++steps_}}; }
  void save(const std::filesystem::path& dir) override {
    EXPECT_TRUE(comes_true([&] {
      return steps_ != 2 ||
             text_of(dir.parent_path() / "result.json").find("\"loss\": 2") != std::string::npos;
    }));
  }
  void restore(const std::filesystem::path& /*dir*/) override {}

 private:
  int steps_ = 0;
};

TEST(CheckpointNames, StandInTheLineOfTheResultThatAClassSavedWith) {
  const QuickDir scratch;
  const Experiment experiment = {.trainable = trainable<SlowSaver>(),
                                 .stop = {.at_least = {{"training_iteration", 5}}},
                                 .checkpoints = {.every_iterations = 2},
                                 .storage = {.local_dir = scratch.path(), .resume = true}};
  const std::filesystem::path file = run(experiment).dir(0) / "result.json";
  const std::string written = text_of(file);
  const auto plain = testing::EndsWith(R"("config": {}})");
  const auto naming = [](const std::string& name) {
    return testing::EndsWith(R"("config": {}, "checkpoint_dir_name": ")" + name + "\"}");
  };
  EXPECT_THAT((Captured{0, written, ""}.lines()),
              testing::ElementsAre(plain, naming("checkpoint_000000"), plain,
                                   naming("checkpoint_000001"), naming("checkpoint_000002")));
  std::filesystem::remove(file);
  run(experiment);
  EXPECT_EQ(text_of(file), written);
}

}  // namespace
}  // namespace rung::test
