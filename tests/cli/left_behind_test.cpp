// However the driver ends, nothing that it started lives on.

#include <algorithm>
#include <csignal>
#include <sstream>
#include <tuple>

#include "cli/run_rig.hpp"
#include "cli/rung_command.hpp"
#include "support/processes.hpp"

namespace rung::test {
namespace {

/// It, a child and a daemon in a session of its own, all deaf to polite signals.
constexpr const char* stubborn_family = R"(
  trap '' INT TERM HUP
  sleep 600 & child=$!
  daemon=$(setsid sh -c 'sleep 600 >/dev/null 2>&1 & echo $!')
  echo $PPID $$ $child $daemon >pids.new && mv pids.new pids
  wait
)";

enum class DriverEnd { Kill, KillGroup, SecondInterrupt };

class LeftBehind : public RunRig, public testing::WithParamInterface<std::tuple<bool, DriverEnd>> {
 protected:
  static Words arguments(bool is_program) {
    if (is_program) {
      return {"run", "--", "sh", "-c", stubborn_family};
    }
    return {"run",     "--plugin", plugin_path("working"),
            "--run",   "Script",   "--executor",
            "process", "--config", to_string(Value::map({{"script", stubborn_family}}))};
  }

  std::vector<int> family() const {
    std::istringstream text(text_of(dir_.path() / "pids"));
    return {std::istream_iterator<int>(text), {}};
  }
};

TEST_P(LeftBehind, NothingIs) {
  const auto [is_program, end] = GetParam();
  RungProcess driver(arguments(is_program), {.dir = dir_.path()});
  ASSERT_TRUE(comes_true([&] { return exists("pids"); })) << driver.err();
  const std::vector<int> pids = family();
  ASSERT_EQ(std::ranges::count_if(pids, is_running), 4);
  // A worker starts without waiting for the store.
  ASSERT_TRUE(comes_true([&] { return !stored().trials().empty(); }));

  if (end == DriverEnd::SecondInterrupt) {
    driver.send_to_group(SIGINT);
    driver.send_to_group(SIGTERM);
  } else if (end == DriverEnd::KillGroup) {
    driver.send_to_group(SIGKILL);
  } else {
    driver.send(SIGKILL);
  }
  EXPECT_TRUE(ended(driver.wait(), end == DriverEnd::SecondInterrupt ? 130 : 128 + SIGKILL));
  EXPECT_TRUE(comes_true([&] { return std::ranges::none_of(pids, is_running); }));
  EXPECT_EQ(stored().trial(0).status, TrialStatus::Pending);
}

INSTANTIATE_TEST_SUITE_P(WorkersAndPrograms, LeftBehind,
                         testing::Combine(testing::Bool(),
                                          testing::Values(DriverEnd::Kill, DriverEnd::KillGroup,
                                                          DriverEnd::SecondInterrupt)));

}  // namespace
}  // namespace rung::test
