// Checks each experiment file in a folder against the folder's expected.json, which
// experiments/README.md describes. RUNG_CORPUS_DIR names the folder; by default it is experiments/.

#include <algorithm>
#include <cstdlib>

#include "cli/run_rig.hpp"
#include "cli/rung_command.hpp"
#include "cli/spec/experiment_file.hpp"
#include "cli/spec/layers.hpp"
#include "cli/spec/specification.hpp"

namespace rung::test {
namespace {

namespace fs = std::filesystem;

fs::path corpus_dir() {
  const char* named = std::getenv("RUNG_CORPUS_DIR");  // NOLINT(concurrency-mt-unsafe)
  return named != nullptr ? named : RUNG_TEST_SOURCE_DIR "/cli/experiments";
}

Value member_or(const Value& map, std::string_view key, const Value& otherwise = {}) {
  const Value* found = map.find(key);
  return found != nullptr ? *found : otherwise;
}

Value::Map optional_fields(const Value& map, std::string_view key) {
  return member_or(map, key, Value::map()).fields();
}

Value::List optional_items(const Value& map, std::string_view key) {
  return member_or(map, key, Value::list({})).items();
}

Value at_dotted_path(const Value& trial, std::string path) {
  std::ranges::replace(path, '.', '/');
  return member_or(trial, path, "absent");
}

void check_planned_trial(const Value& trial, const Value& experiment, const Value& variant) {
  const Value name = member_or(experiment, "name");
  EXPECT_EQ(member_or(trial, "experiment"), name.is_null() ? Value("default") : name);
  EXPECT_EQ(member_or(trial, "run"), member_or(variant, "run", member_or(experiment, "run")));
  EXPECT_EQ(member_or(trial, "config/env"),
            member_or(variant, "config.env", member_or(experiment, "env")));
  EXPECT_EQ(member_or(trial, "stop"), member_or(experiment, "stop"));
  EXPECT_EQ(trial.find("config/run"), nullptr);
  for (const Value::Map& values : {variant.fields(), optional_fields(experiment, "substituted")}) {
    for (const Field& field : values) {
      EXPECT_EQ(at_dotted_path(trial, field.key), field.value) << field.key;
    }
  }
  for (const Value& path : optional_items(experiment, "eval_paths")) {
    EXPECT_TRUE(!path.text().starts_with("config.") || at_dotted_path(trial, path.text()).number())
        << path;
  }
}

/// These paths begin with the experiment's name.
void check_doubtful_values(const Captured& ran, const Value& expected) {
  const Value trial = value_from(ran.lines().at(0));
  const auto value_at = [&](const Value& note) {
    const std::string path = member_or(note, "path").text();
    return at_dotted_path(trial, path.substr(path.find('.') + 1));
  };
  for (const Value& repeat : optional_items(expected, "duplicate_keys")) {
    EXPECT_EQ(value_at(repeat), member_or(repeat, "value_kept")) << repeat;
    EXPECT_TRUE(ended(ran, 0, ':' + to_string(member_or(repeat, "lines/1")) + ": "));
  }
  for (const Value& misread : optional_items(expected, "pyyaml_misreads")) {
    EXPECT_EQ(value_at(misread), member_or(misread, "author_meant")) << misread;
  }
}

/// What a dry run does not print.
void check_unprinted_settings(const fs::path& file, const Value::List& experiments) {
  spec::Notices notices;
  const std::vector<spec::Settings> read =
      spec::overlay(spec::experiments_in(spec::read_document(file, notices), notices), {}, notices);
  ASSERT_EQ(read.size(), experiments.size());
  for (std::size_t i = 0; i < read.size(); ++i) {
    const Experiment experiment = spec::specify(read[i]).experiment;
    if (const Value* every = experiments[i].find("checkpoint_freq")) {
      EXPECT_EQ(Value(experiment.checkpoints.every_iterations), *every);
    }
    if (const Value* extra = experiments[i].find("eval_values/trial_resources.extra_cpu")) {
      EXPECT_EQ(experiment.resources.cpu, 1 + extra->as<double>());
    }
  }
}

void check_corpus_file(const fs::path& file, const Value& expected) {
  for (const Field& variable : optional_fields(expected, "environment")) {
    // NOLINTNEXTLINE(concurrency-mt-unsafe)
    setenv(variable.key.c_str(), variable.value.text().c_str(), 1);
  }
  const Captured ran = run_rung({"run", "-f", file, "--dry-run"});
  ASSERT_TRUE(ended(ran, 0));
  const std::vector<std::string> lines = ran.lines();
  const Value::List experiments = optional_items(expected, "experiments");
  std::size_t next = 0;
  for (const Value& experiment : experiments) {
    const Value::List variants = optional_items(experiment, "variants");
    for (std::size_t i = 0; i < member_or(experiment, "num_trials").as<std::size_t>(); ++i) {
      ASSERT_LT(next, lines.size());
      check_planned_trial(value_from(lines[next++]), experiment, variants.at(i % variants.size()));
    }
  }
  EXPECT_EQ(next, lines.size());
  check_doubtful_values(ran, expected);
  check_unprinted_settings(file, experiments);
}

TEST(ExperimentCorpus, EveryFileExpandsAsExpected) {
  const fs::path dir = corpus_dir();
  std::vector<std::string> present;
  for (const fs::path& path : fs::directory_iterator(dir)) {
    const fs::path kind = path.extension();
    if ((kind == ".yaml" || kind == ".yml" || kind == ".json") && path.stem() != "expected") {
      present.push_back(path.filename());
    }
  }
  ASSERT_FALSE(present.empty()) << "there is no experiment file in " << dir;
  spec::Notices notices;
  const Value expected = spec::read_document(dir / "expected.json", notices).to_value();
  std::vector<std::string> checked;
  for (const Field& file : optional_fields(expected, "files")) {
    SCOPED_TRACE(file.key);
    check_corpus_file(dir / file.key, file.value);
    checked.push_back(file.key);
  }
  EXPECT_THAT(checked, testing::UnorderedElementsAreArray(present));
}

}  // namespace
}  // namespace rung::test
