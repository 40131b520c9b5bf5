// `forbid` in files and flags.

#include "cli/run_rig.hpp"

namespace rung::test {
namespace {

class Forbidding : public RunRig {
 protected:
  Captured listed(const std::string& rules, Words flags = {}) const {
    flags.emplace_back("--dry-run");
    return run_file(
        "run: Counter\nconfig:\n  x: {grid_search: [1, 2, 3, 4]}\n  net: {kind: {grid_search: "
        "[cnn, mlp]}}\n"
        "  fast: {when: {path: net/kind, in: [cnn], then: true}}\nforbid: " +
            rules,
        flags);
  }
};

TEST_F(Forbidding, LeavesOutWhatARuleHoldsFor) {
  const std::map<std::string, std::size_t> left{{"x > 3", 6},
                                                {"1 < x <= 3", 4},
                                                {"x * 2 >= 6 and net.kind == 'mlp'", 6},
                                                {"x == 1 or x == 2 and net.kind != 'mlp'", 5},
                                                {"not (x == 1 or x == 2)", 4},
                                                {"x in [1, 4]", 4},
                                                {"spec.config.net.kind not in ['cnn']", 4},
                                                {"x != 1 and 6 / (x - 1) == 3", 6},
                                                {"fast == true", 4},
                                                {"fast and x % 2", 6},
                                                {"fast == false or x > 2", 4},
                                                {"{x: 2, net: {kind: mlp}}", 7},
                                                {"[{x: [1, 2], net/kind: cnn}, x == 4]", 4},
                                                {"[]", 8}};
  for (const auto& [rules, count] : left) {
    const Captured ran = listed(rules);
    EXPECT_TRUE(ended(ran, 0)) << rules;
    EXPECT_EQ(ran.lines().size(), count) << rules;
  }
}

TEST_F(Forbidding, AFlagAddsToTheFilesRules) {
  EXPECT_EQ(listed("x == 1", {"--forbid", "x == 2", "--forbid", "{x: 3}"}).lines().size(), 2);
}

TEST_F(Forbidding, TellsOfAValueThatNoConfigHas) {
  for (const char* rule : {"net.kind == 'mpl'", "net.kind in ['cnn', 'mpl']", "{net/kind: mpl}"}) {
    EXPECT_TRUE(ended(listed(rule), 0, R"(net/kind is never "mpl")")) << rule;
  }
  EXPECT_EQ(listed("net.kind == 'mlp'").err, "");
}

TEST_F(Forbidding, RefusesABadRuleAtItsLine) {
  const std::map<std::string, std::string> errors{{"x > 9 and y > 1", "the config has no 'y'"},
                                                  {"net.kind == mlp", "a text goes in quotes"},
                                                  {"x = 1", "cannot be read from '= 1' on"},
                                                  {"{z: 1}", "the config has no 'z'"},
                                                  {"net.kind > 1", "is not a number"},
                                                  {"net.kind", "is neither true nor false"},
                                                  {"random.random() < x", "cannot draw at random"},
                                                  {"7", "must be a condition"},
                                                  {"x > 0", "leaves next to nothing"}};
  for (const auto& [rules, words] : errors) {
    const Captured ran = listed(rules);
    EXPECT_TRUE(ended(ran, 2, words)) << rules;
    EXPECT_THAT(ran.err, testing::HasSubstr("tune.yaml:6: ")) << rules;
  }
}

}  // namespace
}  // namespace rung::test
