#include "cli/run_rig.hpp"
#include "cli/rung_command.hpp"

namespace rung::test {
namespace {

class Plugins : public RunRig {
 protected:
  Captured run_with(const std::string& plugin, Words flags, Words variables = {}) const {
    flags.insert(flags.begin(), {"run", "--plugin", plugin});
    return run_rung(flags, {.dir = dir_.path(), .variables = std::move(variables)});
  }
};

TEST_F(Plugins, BringTrainablesAndSchedulersToEveryExecutor) {
  for (const std::string executor : {"thread", "inline", "process"}) {
    ASSERT_TRUE(
        ended(run_with(plugin_path("working"),
                       {"--run", "Square", "--config", "{x: {grid_search: [2, 3]}}", "--scheduler",
                        "StopAtOnce", "--executor", executor, "--name", executor}),
              0));
    const Analysis analysis = stored(executor);
    EXPECT_EQ(analysis.history(0).size(), 1) << executor;
    EXPECT_EQ(analysis.best(maximize("loss")).last_result.number("loss"), 9) << executor;
  }
}

TEST_F(Plugins, AreFoundBesideTheFileAndLoadedOnce) {
  dir_.write("files/tune.yaml",
             "{run: Square, plugin: mine.so, config: {x: 1}, stop: {loss: 1}, executor: process}");
  std::filesystem::create_symlink(plugin_path("working"), dir_.path() / "files/mine.so");
  dir_.write("more.yaml", "more: {run: Square, config: {x: 1}, stop: {loss: 1}, plugin: " +
                              plugin_path("working") + "}");
  EXPECT_TRUE(ended(
      run_rung({"run", "-f", "files/tune.yaml", "-f", "more.yaml"}, {.dir = dir_.path()}), 0));
}

TEST_F(Plugins, AnUnknownNameListsWhatTheyRegister) {
  EXPECT_TRUE(ended(run_with(plugin_path("working"), {"--run", "Cube"}), 2, "Script, Square"));
}

TEST_F(Plugins, OneThatCannotServeIsRefusedWithTheCause) {
  const Words flags{"--run", "Square"};
  dir_.write("notes.so", std::string(200, 'x'));
  EXPECT_TRUE(ended(run_with("notes.so", flags), 2, "invalid ELF header"));
  EXPECT_TRUE(ended(run_with(plugin_path("unrelated"), flags), 2, "add RUNG_PLUGIN"));
  EXPECT_TRUE(ended(run_with(plugin_path("outdated"), flags), 2, "was built for rung 0.0.1"));
  EXPECT_TRUE(
      ended(run_with(plugin_path("working"), flags, {"PLUGIN_FAULT=no licence"}), 2, "no licence"));
  EXPECT_FALSE(exists("rung_results"));
}

}  // namespace
}  // namespace rung::test
