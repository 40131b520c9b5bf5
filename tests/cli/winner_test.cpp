// The rule for the winner, from the command line.

#include "cli/run_rig.hpp"
#include "cli/rung_command.hpp"

namespace rung::test {
namespace {

using testing::HasSubstr;

class Winning : public RunRig {
 protected:
  /// Each trial reports its losses with a checkpoint, and closes with a line about something else.
  Captured tune(const std::string& curves, Words flags = {}) const {
    dir_.write("train.sh", R"(for loss in $1; do
  saved=$(mktemp -d -p "$RUNG_TRIAL_DIR"); echo $loss >"$saved/loss"
  echo "RUNG {\"loss\": $loss, \"checkpoint\": \"$saved\"}"
done
echo 'RUNG {"test_accuracy": 0.9}'
)");
    flags.insert(flags.end(),
                 {"--metric", "loss", "--mode", "min", "--max-concurrent", "1", "--config",
                  "{c: {grid_search: [" + curves + "]}}", "--", "sh", "train.sh", "{c}"});
    return run(flags);
  }

  Captured rung(const std::string& command, Words flags = {}) const {
    flags.insert(flags.begin(), {command, "rung_results/default"});
    return run_rung(flags, {.dir = dir_.path()});
  }

  Value best(Words flags = {}) const {
    flags.emplace_back("--json");
    return value_from(rung("best", flags).out);
  }
};

TEST_F(Winning, GoesByTheLastLossOfTrialsThatWereKept) {
  const Captured ran = tune("'1.0 0.8 1.5', '1.2 2 3', '0.5 0.5 -inf'", {"--scheduler", "asha"});
  ASSERT_TRUE(ended(ran, 0, "best loss 1.5"));
  EXPECT_EQ(*best().find("config/c"), "1.0 0.8 1.5");
  EXPECT_EQ(*best().find("outcome/loss"), 1.5);
  EXPECT_EQ(best().find("last_result/loss"), nullptr);
  EXPECT_THAT(rung("ls", {"--csv", "--columns", "loss,stop_reason"}).out,
              HasSubstr("1.2,scheduler"));
  EXPECT_EQ(*best({"--scope", "best"}).find("config/c"), "0.5 0.5 -inf");
}

TEST_F(Winning, WithScopeBestHasTheBestStepsCheckpoint) {
  ASSERT_TRUE(ended(tune("'5 4 3', '5 1 9 8'", {"--scope", "best", "--keep-checkpoints-num", "1"}),
                    0, "best loss 1,"));
  EXPECT_EQ(*best().find("best_result/training_iteration"), 2);
  const std::filesystem::path saved = best({"--columns", "checkpoint"}).fields().at(0).value.text();
  EXPECT_EQ(text_of(saved / "loss"), "1\n");
  EXPECT_THAT(rung("best").out, HasSubstr("best step was iteration 2"));
  EXPECT_EQ(*best({"--scope", "last"}).find("config/c"), "5 4 3");
  EXPECT_EQ(*value_from(rung("simulate", {"--scheduler", "FIFO", "--json"}).out).find("best"), 1.0);
  EXPECT_TRUE(ended(rung("best", {"--scope", "first"}), 2, "last or best"));
}

TEST_F(Winning, ScopeNeedsAnObjective) {
  EXPECT_TRUE(ended(run({"--scope", "best", "--", "true"}), 2, "needs --metric and --mode"));
}

}  // namespace
}  // namespace rung::test
