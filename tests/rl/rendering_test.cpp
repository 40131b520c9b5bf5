#include <gmock/gmock.h>

#include <atomic>
#include <thread>

#include "rl/trial_rig.hpp"
#include "rung/rl/policy.hpp"
#include "support/refusal.hpp"

namespace rung::rl::detail::rig {
namespace {

/// Its pictures wait until `is_open`. Without that, it has none.
class Shutter final : public Environment {
 public:
  explicit Shutter(const std::atomic<bool>* is_open) : is_open_(is_open) {}

  EnvironmentSpec spec() const override { return {unbounded(1), discrete(2), 3}; }
  void reset(std::span<float> observation, Random& /*random*/) override { observation[0] = 0; }
  Outcome step(Action /*action*/, std::span<float> observation, Random& /*random*/) override {
    observation[0] = 0;
    return {.reward = 1};
  }
  Image render() override {
    if (is_open_ == nullptr) {
      return {};
    }
    is_open_->wait(false);
    return {1, 1, 1, {0}};
  }

 private:
  const std::atomic<bool>* is_open_;
};

class Rendering : public Trials {
 protected:
  Rendering() {
    catalog_.add_environment(
        "Slow", [this](const Config&) { return std::make_unique<Shutter>(&is_open_); });
    catalog_.add_environment("Blind",
                             [](const Config&) { return std::make_unique<Shutter>(nullptr); });
  }

  static bool is_gif(const std::filesystem::path& file) {
    const std::string bytes = test::text_of(file);
    return bytes.starts_with("GIF89a") && bytes.ends_with(';');
  }

  std::atomic<bool> is_open_ = false;
};

TEST_F(Rendering, EveryBuiltInEnvironmentShowsItsState) {
  for (const char* name :
       {"CartPole-v1", "Pendulum-v1", "Acrobot-v1", "MountainCar-v0", "MountainCarContinuous-v0"}) {
    const auto environment = catalog_.make_environment(name);
    std::vector<float> observation(environment->spec().observations.size());
    environment->reset(0, 1, observation);
    const Image first = environment->render(0);
    Outcome outcome;
    for (int step = 0; step < 15; ++step) {
      environment->step(std::vector<std::size_t>{0}, std::vector{0.0F}, observation, {&outcome, 1});
    }
    environment->step(std::vector<std::size_t>{0}, std::vector{1.0F}, observation, {&outcome, 1});
    EXPECT_FALSE(environment->render(0) == first) << name;
  }
}

TEST_F(Rendering, TrainingGoesOnWhileARenderWaits) {
  struct Opener : Callback {
    explicit Opener(std::atomic<bool>& flag) : is_open(flag) {}
    void on_result(RunContext& /*run*/, const TrialInfo& /*trial*/, const Result& result) override {
      if (result.step() == 5) {
        is_open = true;
        is_open.notify_all();
      }
    }
    std::atomic<bool>& is_open;
  };
  const Config config = brief("PPO", "Slow")
                            .with("mode", "train_and_render")
                            .with("render_dir", (dir_.path() / "films").string());
  Experiment planned = experiment(config, 1'000'000);
  planned.stop.at_least["render/episode_reward_mean"] = 3;
  planned.callbacks = {std::make_shared<Opener>(is_open_)};
  const Result last = finish(std::move(planned)).trial(0).last_result;
  EXPECT_GE(last.step(), 5);
  const std::filesystem::path file = last.get<std::string>("render/file");
  EXPECT_EQ(file.parent_path(), dir_.path() / "films");
  EXPECT_TRUE(is_gif(file));
}

TEST_F(Rendering, TheModeRenderPlaysACheckpointAndEnds) {
  const Config config = brief("PPO").with("mode", "render").with("render_max_steps", 3);
  EXPECT_THAT(failure_of(experiment(config, 9)),
              testing::HasSubstr("needs a checkpoint; set restore"));
  const Analysis played =
      finish(resumed(experiment(config, 9), finish(experiment(brief("PPO"), 1))));
  EXPECT_EQ(played.history(0).size(), 1);
  EXPECT_EQ(reward(played), 3);
  EXPECT_TRUE(is_gif(played.trial(0).last_result.get<std::string>("render/file")));
}

TEST_F(Rendering, AFailedPlayLeavesTheOldFile) {
  dir_.write("old.gif", "old");
  Policy policy(checkpoint(finish(experiment(brief("PPO", "Blind"), 1))), catalog_);
  EXPECT_REFUSED("it needs a render()", policy.play(dir_.path() / "old.gif"));
  EXPECT_REFUSED("cannot write", policy.play(dir_.path() / "old.gif/new.gif"));
  EXPECT_EQ(test::text_of(dir_.path() / "old.gif"), "old");
}

TEST_F(Rendering, APlayReplacesOnlyAGifOfRungs) {
  Policy policy(checkpoint(
      finish(experiment(brief("PPO", "Catch-v0").with("model/conv_filters", Value::list({})), 1))));
  const std::filesystem::path films = dir_.path() / "films";
  // As most programs begin one, with a global palette.
  const std::string theirs(
      "GIF89a\1\0\1\0\x80\0\0\0\0\0\xff\xff\xff!\xff\x0bNETSCAPE2.0\3\1\0\0\0;", 39);
  dir_.write("films/holiday.gif", theirs);
  dir_.write("films/own.gif.part", "notes");
  dir_.write("films/own.gif", "");
  EXPECT_REFUSED("no GIF of rung's", policy.play(films / "holiday.gif"));
  policy.play(films / "own.gif");
  const std::string first = test::text_of(films / "own.gif");
  policy.play(films / "own.gif", {.episodes = 2});
  EXPECT_GT(test::text_of(films / "own.gif").size(), first.size());
  EXPECT_EQ(test::text_of(films / "holiday.gif"), theirs);
  EXPECT_EQ(test::text_of(films / "own.gif.part"), "notes");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(films), {}), 3);
}

TEST_F(Rendering, RunsThatShareADirectoryKeepTheirOwnFilms) {
  is_open_ = true;
  const Analysis trained = finish(experiment(brief("PPO", "Slow"), 1));
  const std::string films = dir_.path() / "films";
  int turn = 0;
  for (const std::string& place : {films, films, "file://" + films, "file://" + films}) {
    Experiment planned = resumed(
        experiment(brief("PPO", "Slow").with("mode", "render").with("render_dir", place), 9),
        trained);
    planned.name = "same";
    planned.storage.local_dir /= std::to_string(++turn);
    finish(std::move(planned));
  }
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(films), {}), 4);
}

TEST_F(Rendering, AnEvaluationIsTheSameOnAnyNumberOfCpus) {
  Policy policy(checkpoint(finish(experiment(brief("PPO"), 1))));
  const Result alone = policy.evaluate({.episodes = 23, .explore = true, .cpus = 1});
  EXPECT_EQ(alone.get<int>("episodes"), 23);
  EXPECT_EQ(policy.evaluate({.episodes = 23, .explore = true, .cpus = 3}).at("episode_reward_std"),
            alone.at("episode_reward_std"));
}

TEST_F(Rendering, WeightsAreSummarisedByLayerOrByPattern) {
  const Result each = result_of(brief("PPO").with("weight_summaries", true));
  EXPECT_EQ(each.at("weights/policy.0.weight").items().size(), 4 * 8);
  const Result matched = result_of(brief("PPO").with("weight_summaries/critic", ".*/value/.*"));
  EXPECT_EQ(matched.at("weights/critic").items().size(), 4 * 8 + 8 + 8 + 1);
}

}  // namespace
}  // namespace rung::rl::detail::rig
