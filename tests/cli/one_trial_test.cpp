// Commands about a few trials read only those, and say what they would having read all.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "cli/listed_experiment.hpp"
#include "rung/study.hpp"
#include "storage/sqlite/sqlite.hpp"

namespace rung::test {
namespace {

class OneTrial : public ListedExperiment {
 protected:
  nlohmann::json listed(std::vector<std::string> words) const {
    const Captured ran = rung(std::move(words));
    EXPECT_EQ(ran.status, 0) << ran;
    return nlohmann::json::parse(ran.out);
  }

  void expect_as_among_all(const Analysis& analysis, const std::vector<TrialId>& ids) const {
    const nlohmann::json trials = listed({"ls", "--json"});
    const std::vector<std::string> results = rung({"results"}).lines();
    for (const TrialId id : ids) {
      const TrialInfo& trial = analysis.trial(id);
      std::vector<std::string> own = results;
      std::erase_if(own, [&](const std::string& line) {
        return line.find('"' + trial.label + '"') == std::string::npos;
      });
      for (const std::string& word : {std::to_string(id), trial.label, trial.dir_name}) {
        EXPECT_EQ(listed({"ls", "--json", "--trial", word}),
                  nlohmann::json::array({trials[static_cast<std::size_t>(id)]}));
        EXPECT_EQ(rung({"results", "--trial", word}).lines(), own) << word;
      }
    }
  }

  void change_store(const std::string& sql) const {
    detail::Connection(scratch_.path() / "results/mlp/rung.db", detail::Connection::Access::Write)
        .execute(sql);
  }
};

TEST_F(OneTrial, IsAsAmongAllWithFailuresCheckpointsAndRepeats) {
  experiment_.confirm = {.top = 1, .repeats = 2};
  experiment_.trainable = [first = experiment_.trainable](Trial& trial) {
    trial.id() < 5 ? first(trial) : static_cast<void>(trial.report({{"loss", 0.3}}));
  };
  expect_as_among_all(store(), {0, 1, 2, 3, 4, 5, 6});
  EXPECT_TRUE(listed({"ls", "--json", "--trial", "2"})[0].contains("confirmation"));
}

TEST_F(OneTrial, IsFoundAmongManyEventsOfSeveralDrivers) {
  const StudyOptions options{
      .name = "mlp",
      .objective = minimize("loss"),
      .storage = {
          .local_dir = scratch_.path() / "results", .resume = true, .logs = LogOptions::none()}};
  for (int driver = 0; driver < 3; ++driver) {
    Study study(options);
    // Its events lie far apart.
    const TrialId slow = study.ask().value().id;
    for (int i = 0; i < 1200; ++i) {
      study.tell(study.ask().value().id, i);
      if (i % 500 == 0) {
        study.report(slow, {{"loss", i}});
      }
    }
    study.tell(slow);
  }
  const Analysis analysis = Analysis::open(scratch_.path() / "results/mlp");
  expect_as_among_all(analysis, {0, 1200, 1201, 3602});
  EXPECT_EQ(listed({"ls", "--json", "--trial", "3602,0,7,1201,7"}).size(), 4);
  EXPECT_THAT(rung({"ls", "--trial", "3603"}).err,
              testing::HasSubstr("to " + analysis.trials().back().label));
}

TEST_F(OneTrial, IsReadThoughOthersAreDamagedButNotIfItIs) {
  store();
  change_store("UPDATE events SET checksum = 0 WHERE trial <> 2 AND step > 0");
  EXPECT_THAT(rung({"results"}).err, testing::HasSubstr("checksum"));
  for (const char* command : {"results", "ls", "lineage"}) {
    const Captured ran = rung({command, "--trial", "2"});
    EXPECT_EQ(ran.status, 0) << ran;
    EXPECT_THAT(rung({command, "--trial", "1"}).err, testing::HasSubstr("checksum"));
  }
  EXPECT_EQ(rung({"results", "--trial", "2", "--csv", "--columns", "loss,net/width"}).out,
            "loss,net/width\r\n1.25,32\r\n0.25,32\r\n");
  change_store("DELETE FROM events WHERE trial = 2 AND step = 1");
  EXPECT_THAT(rung({"results", "--trial", "2"}).err, testing::HasSubstr("it is missing"));
}

TEST_F(OneTrial, GoesByANameOfTheUsersAndTakesAKeyThatOnlyOthersHave) {
  experiment_.storage.trial_name_creator = [](const TrialInfo& trial) {
    return trial.id % 2 == 0 ? "even" : "odd";
  };
  experiment_.trainable = [](Trial& trial) {
    trial.report({{trial.id() == 0 ? "rare" : "loss", 1}});
  };
  store();
  EXPECT_EQ(rung({"results", "--trial", "odd", "--csv", "--columns", "net/width,rare"}).out,
            "net/width,rare\r\n16,\r\n64,\r\n");
  EXPECT_THAT(rung({"results", "--trial", "1", "--columns", "rarr"}).err,
              testing::HasSubstr("did you mean 'rare'"));
  EXPECT_EQ(rung({"results", "--trial", "eve"}).status, 2);
}

}  // namespace
}  // namespace rung::test
