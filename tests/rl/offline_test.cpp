#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "rl/sampling/recorder.hpp"
#include "rl/sampling/recording.hpp"
#include "rl/trial_rig.hpp"
#include "support/refusal.hpp"

namespace rung::rl::detail::rig {
namespace {

class Offline : public Trials {
 protected:
  static constexpr const char* two_steps =
      R"({"type": "SampleBatch", "obs": [[1], [2]], "new_obs": [[2], [3]], "actions": [0, 1], )"
      R"("rewards": [5, 6], "dones": [false, true], "vf_preds": [NaN, -Infinity]})";

  Rollout read(const std::string& text, std::size_t rows = 2) {
    dir_.write("steps.json", text);
    Experience experience{
        .observations = {unbounded(1), {}}, .rewards = {{}, 1}, .episodes = EpisodeLog(1)};
    Rollout rollout;
    Recording({dir_.path() / "steps.json"}, {.inputs = 1, .outputs = 2},
              [this](const std::string& warning) { warnings_.push_back(warning); })
        .take_steps(rows, experience, rollout);
    return rollout;
  }

  Rollout read_with(const std::string& part, const std::string& in_its_place) {
    std::string line = two_steps;
    return read(line.replace(line.find(part), part.size(), in_its_place) + '\n');
  }

  std::vector<std::string> warnings_;
};

TEST_F(Offline, ReadsRllibsBatchesAsPeopleSaveThem) {
  const std::string line = two_steps;
  for (const std::string& text :
       {line, "\xEF\xBB\xBF" + line + "\r\n\r\n", "\n  " + line + '\n',
        R"({"type": "MultiAgentBatch", "policy_batches": {"default_policy": )" + line + "}}"}) {
    const Rollout rollout = read(text, 3);
    EXPECT_THAT(rollout.observations, testing::ElementsAre(1, 2, 1));
    EXPECT_THAT(rollout.rewards, testing::ElementsAre(5, 6, 5));
    EXPECT_THAT(rollout.next_observations, testing::ElementsAre(3, 2));
    EXPECT_THAT(rollout.is_terminal, testing::ElementsAre(true, false));
  }
  EXPECT_THAT(read_with(R"("dones")", R"("terminateds": [0, 0], "truncateds")").is_terminal,
              testing::ElementsAre(false));
  EXPECT_THAT(read_with("[[2], [3]]", "[[9], [3]]").next_observations, testing::ElementsAre(9, 3));
  EXPECT_THAT(warnings_, testing::IsEmpty());
  EXPECT_EQ(read(line + '\n' + line.substr(0, 50)).rows(), 2);
  EXPECT_THAT(warnings_, testing::Contains(testing::HasSubstr("steps.json:2")));
}

TEST_F(Offline, NamesTheLineAndTheFault) {
  EXPECT_REFUSED("steps.json:1: it has no column 'new_obs'", read_with("new_obs", "next"));
  EXPECT_REFUSED("'obs' has 3 numbers", read_with("[[1]", "[[1, 1]"));
  EXPECT_REFUSED("the action 2", read_with("[0, 1]", "[0, 2]"));
  EXPECT_REFUSED("'rewards' must hold finite", read_with("[5,", "[NaN,"));
  EXPECT_REFUSED("LZ4", read_with("[[1], [2]]", R"("AAAAAAAAAAAA")"));
  EXPECT_REFUSED("not a JSON object", read("obs,action\n"));
  EXPECT_REFUSED("save it as UTF-8", read("\xff\xfe{\n"));
  EXPECT_REFUSED("column 'rewards' holds text", read("{\"rewards\": [\"NA\"]}\n"));
  EXPECT_TRUE(is_cut_short(R"({"infos": [{}, {})"));
  EXPECT_TRUE(is_cut_short(R"({"obs": "BCJN)"));
  EXPECT_FALSE(is_cut_short(R"({"obs": [1,]})"));
  EXPECT_REFUSED("no steps", read(""));
  EXPECT_REFUSED("names no file", find_recordings({dir_.path() / "absent*"}));
}

TEST_F(Offline, ARecordingHasEveryStepOnce) {
  const Analysis analysis = finish(experiment(brief("PPO").with("output", "logdir"), 3));
  std::ifstream file(find_recordings({analysis.dir(0) / "output"}).at(0));
  std::map<std::int64_t, int> lengths;
  int steps = 0;
  int ends = 0;
  for (std::string line; std::getline(file, line);) {
    const auto batch = nlohmann::json::parse(line);
    for (std::size_t row = 0; row < batch["t"].size(); ++row, ++steps) {
      EXPECT_EQ(batch["t"][row], lengths[batch["eps_id"][row]]++);
      EXPECT_TRUE(row == 0 || batch["obs"][row] == batch["new_obs"][row - 1]);
      ends += batch["terminateds"][row] ? 1 : 0;
    }
  }
  EXPECT_EQ(steps, 3 * 64);
  EXPECT_EQ(ends, analysis.trial(0).last_result.get<int>("episodes_total"));
}

TEST_F(Offline, ARecordingGoesIntoNoFileThatIsThere) {
  dir_.write("steps.json", "cut sho");
  dir_.write("steps-2.json", "");
  Recorder recorder(dir_.path(), "steps", {.inputs = 1, .outputs = 2}, false, 0);
  const std::vector<float> one{1};
  recorder.begin_episode({.observation = one}, {});
  recorder.add_step({.observation = one}, {}, Action(one), 0, {});
  recorder.flush();
  EXPECT_EQ(test::text_of(dir_.path() / "steps.json"), "cut sho");
  EXPECT_EQ(test::text_of(dir_.path() / "steps-2.json"), "");
  EXPECT_THAT(test::text_of(dir_.path() / "steps-3.json"), testing::HasSubstr("SampleBatch"));
}

TEST_F(Offline, PicturesInFractionsAreRefused) {
  const Network network{.inputs = 1, .outputs = 2, .frames = {{1, 1, 1}, 1}};
  std::string line = two_steps;
  EXPECT_EQ(read_sample_batch(line, network).rows(), 2);
  line.replace(line.find("[[1], [2]]"), 10, "[[0.5], [1]]");
  EXPECT_REFUSED("from 0 to 255", read_sample_batch(line, network));
}

TEST_F(Offline, DqnRestoresItsPlaceInARecordingAndOthersRefuseOne) {
  for (const char* env : {"CartPole-v1", "Catch-v0"}) {
    const std::string steps = dir_.path() / env;
    const Config dqn =
        brief("DQN", env).with("model/conv_filters", Value::list({})).with("model/dim", 3);
    finish(experiment(dqn.with("output", steps), 3, "DQN"));
    expect_exact_restore(dqn.with("input", steps).with("evaluation_duration", 1), "DQN");
  }
  EXPECT_REFUSED("only DQN", run(experiment(brief("PPO").with("input", "steps"), 1)));
}

}  // namespace
}  // namespace rung::rl::detail::rig
