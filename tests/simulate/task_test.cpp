#include <fmt/core.h>
#include <gmock/gmock.h>

#include <array>
#include <cmath>
#include <sstream>

#include "rung/rung.hpp"
#include "rung/simulate.hpp"
#include "support/refusal.hpp"
#include "support/scratch_dir.hpp"

namespace rung {
namespace {

/// Gives these configs in turn.
class InTurn final : public Searcher {
 public:
  explicit InTurn(std::vector<Config> configs) : configs_(std::move(configs)) {}

  std::string name() const override { return "in turn"; }
  Suggestion suggest(const SearchRequest& request) const override {
    return Suggestion::of(configs_[static_cast<std::size_t>(request.index) % configs_.size()]);
  }

 private:
  std::vector<Config> configs_;
};

class Tasks : public testing::Test {
 protected:
  Task task_of(std::string_view text, const Space& space,
               const Objective& objective = minimize("loss")) const {
    dir_.write("table.csv", text);
    return {dir_.path() / "table.csv", space, objective};
  }

  static double regret(const Task& task, std::vector<Config> configs, const TaskOptions& options) {
    return simulate(InTurn(std::move(configs)), Fifo(), std::array{task}, options)
        .tasks[0]
        .regret.mean;
  }

  /// The means are 1, 2, 5, 7 and 9, and "e" has no row.
  Task letters() const {
    return task_of(
        "config_id,kind,seed,step,loss,seconds\n0,a,0,1,1,10\n1,b,0,1,1.5,1\n1,b,1,1,2.5,1\n2,c,0,"
        "1,5,1\n3,d,0,1,7,1\n4,1,0,1,9,1\n5,z,0,1,-9,1\n",
        {{"kind", choice({"a", "b", "c", "d", "1", "e"})}});
  }

  test::ScratchDir dir_;
};

TEST_F(Tasks, ScoreThePickByItsMeanOverSeeds) {
  const Task task = letters();
  EXPECT_EQ(task.name(), "table");
  const std::vector<Config> configs{
      {{"kind", "e"}}, {{"kind", "d"}}, {{"kind", "b"}}, {{"kind", "a"}}};
  EXPECT_EQ(regret(task, configs, {.steps = 1}), 1);
  EXPECT_EQ(regret(task, configs, {.steps = 2}), 1);
  EXPECT_EQ(regret(task, configs, {.steps = 3}), (2.0 - 1) / (5 - 1));
  EXPECT_EQ(regret(task, configs, {.steps = 4}), 0);
}

TEST_F(Tasks, CountOnlyStepsThatEndWithinATimeBudget) {
  const std::vector<Config> configs{{{"kind", "b"}}, {{"kind", "a"}}};
  EXPECT_EQ(regret(letters(), configs, {.seconds = 10.5}), 0.25);
  EXPECT_EQ(regret(letters(), configs, {.seconds = 11.5}), 0);
}

TEST_F(Tasks, GiveTheNearestRowThatIsUnused) {
  const std::string table =
      "trial_id;config/"
      "x;epoch;gain\n0;0,1;1;0\n0;0,1;2;3\n1;0,3;1;8\n1;0,3;2;4\n2;0,9;1;1\n2;0,9;2;2\n3;7;1;99\n3;"
      "7;2;99\n";
  const Space space{{"x", uniform(0, 1)}};
  const Task by_last = task_of(table, space, maximize("gain"));
  EXPECT_EQ(by_last.max_steps(), 2);
  EXPECT_EQ(regret(by_last, {{{"x", 0}}}, {.steps = 2}), 1);
  EXPECT_EQ(regret(by_last, {{{"x", 0}}}, {.steps = 4}), 0);
  EXPECT_EQ(regret(by_last, {{{"x", 0}}}, {.steps = 1000}), 0);
  EXPECT_EQ(
      regret(task_of(table, space, maximize("gain", Scope::Best)), {{{"x", 0.3}}}, {.steps = 2}),
      0);
}

TEST_F(Tasks, ShowThatLearningBeatsChance) {
  std::string table = "config_id,x,y,step,loss\n";
  std::vector<int> values;
  for (int x = 0; x < 30; ++x) {
    values.push_back(x);
    for (int y = 0; y < 30; ++y) {
      table += fmt::format("{},{},{},1,{}\n", 30 * x + y, x, y, std::abs(x - 21) + std::abs(y - 8));
    }
  }
  const std::array tasks{task_of(table, {{"x", choice(values)}, {"y", choice(values)}})};
  const TaskOptions options{.steps = 40, .repeats = 12};
  const std::array reports{simulate(RandomSearch(), Fifo(), tasks, options),
                           simulate(Tpe(), Fifo(), tasks, options)};
  const Estimate ratio = regret_ratio(reports[1], reports[0]);
  EXPECT_DOUBLE_EQ(ratio.mean, (reports[1].tasks[0].regret.mean + 0.002) /
                                   (reports[0].tasks[0].regret.mean + 0.002));
  EXPECT_LT(ratio.mean, 0.5);
  EXPECT_LT(ratio.low, ratio.mean);
  EXPECT_EQ(reports[1].trace.front().cost, 2);
  EXPECT_GT(reports[1].trace.front().best.mean, reports[1].trace.back().best.mean);
  EXPECT_EQ(simulate(Tpe(), Fifo(), tasks, options).tasks[0].regret.mean,
            reports[1].tasks[0].regret.mean);
  std::ostringstream plot;
  write_plot(plot, reports);
  EXPECT_THAT(plot.str(), testing::HasSubstr(">tpe, FIFO<"));
}

TEST_F(Tasks, MatchOptionsAsOtherProgramsWriteThem) {
  const Task task =
      task_of("config_id,lr,amp,step,loss\n0,0.10000000149,True,1,1\n1,0.3,0,1,2\n2,0.2,1,1,3\n",
              {{"lr", choice({0.1, 0.3})}, {"amp", choice({true, false})}});
  EXPECT_EQ(task.num_left_out(), 1);
  EXPECT_EQ(regret(task, {{{"lr", 0.1}, {"amp", true}}}, {.steps = 1}), 0);
}

TEST_F(Tasks, RefuseATableThatDoesNotFitTheSpace) {
  const std::string table = "config_id,rate,step,loss\n0,5,1,2\n";
  EXPECT_REFUSED("no column for the parameter 'rat'; did you mean 'rate'",
                 task_of(table, {{"rat", uniform(0, 9)}}));
  EXPECT_REFUSED("none of its configs lies in the space",
                 task_of(table, {{"rate", uniform(0, 1)}}));
  EXPECT_REFUSED("no curve",
                 task_of("config_id,rate,step,loss\n0,5,1,nan\n", {{"rate", uniform(0, 9)}}));
  EXPECT_REFUSED("steps is 0", regret(letters(), {{}}, {.steps = 0}));
  EXPECT_REFUSED("the same tasks", regret_ratio({}, {}));
}

}  // namespace
}  // namespace rung
