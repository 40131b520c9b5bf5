#include "rung/conformance.hpp"

#include <gmock/gmock.h>

#include <cmath>
#include <memory>
#include <sstream>
#include <stdexcept>

#include "engine/methods.hpp"
#include "support/refusal.hpp"

namespace rung::test {
namespace {

using testing::HasSubstr;
using testing::Not;

const ConformanceOptions small{.num_samples = 16, .steps = 9};

std::string text_of(const ConformanceReport& report) {
  return (std::ostringstream() << report).str();
}

/// A scheduler whose decision is the given function.
template <class Decide>
class Deciding final : public Scheduler {
 public:
  explicit Deciding(Decide decide, Pick pick = Pick::usual())
      : decide_(std::move(decide)), pick_(pick) {}
  std::string name() const override { return "deciding"; }
  Pick pick(const TrialBoard& /*board*/) const override { return pick_; }
  Decision decide(const TrialInfo& /*trial*/, const Result& result,
                  const TrialBoard& /*board*/) const override {
    return decide_(result);
  }

 private:
  mutable Decide decide_;
  Pick pick_;
};

TEST(Conformance, TheBuiltInSchedulersPass) {
  for (const AnyScheduler& scheduler : std::vector<AnyScheduler>{
           Fifo(), AsyncHyperBand({.max_t = 8, .reduction_factor = 2, .brackets = 2}),
           MedianStopping({.grace_period = 2}),
           MedianStopping(
               {.time_attr = "training_iteration", .grace_period = 2, .hard_stop = false})}) {
    const ConformanceReport report = check_scheduler(scheduler, small);
    EXPECT_TRUE(report.passed()) << report;
    EXPECT_EQ(report.checks.size(), 9);
  }
}

TEST(Conformance, TheBuiltInSearchersPass) {
  for (const AnySearcher& searcher : std::vector<AnySearcher>{GridSearch(), RandomSearch()}) {
    const ConformanceReport report = check_searcher(searcher, small);
    EXPECT_TRUE(report.passed()) << report;
  }
}

TEST(Conformance, MethodsThatPauseRestartWaitOrSaveTheirStatePass) {
  for (const ConformanceReport& report :
       {check_scheduler(Halving(), small), check_scheduler(Imitation(), small),
        check_searcher(Listener(), small), check_searcher(BlackBox(true), small)}) {
    EXPECT_TRUE(report.passed()) << report;
  }
}

TEST(Conformance, FindsStateThatAResumeWouldForget) {
  const Deciding counting([count = 0](const Result&) mutable {
    return ++count % 5 == 0 ? Decision::Stop : Decision::Continue;
  });
  for (const auto& report :
       {check_scheduler(counting, small), check_searcher(BlackBox(false), small)}) {
    EXPECT_FALSE(report.passed());
    EXPECT_THAT(text_of(report), HasSubstr("FAILED  resumes exactly after a kill: after a kill"));
    EXPECT_THAT(text_of(report), HasSubstr("passed  repeats itself"));
  }
}

TEST(Conformance, FindsStateThatCopiesShare) {
  const Deciding sharing([count = std::make_shared<std::uint64_t>()](const Result&) {
    return Random(++*count).below(4) == 0 ? Decision::Stop : Decision::Continue;
  });
  EXPECT_THAT(text_of(check_scheduler(sharing, small)), HasSubstr("FAILED  repeats itself"));
}

TEST(Conformance, FindsAMethodThatTripsOverMissingMetricsOrNaN) {
  const std::string report = text_of(check_scheduler(Deciding([](const Result& result) {
                                                       if (std::isnan(result.get<double>("loss"))) {
                                                         throw std::domain_error("not a number");
                                                       }
                                                       return Decision::Continue;
                                                     }),
                                                     small));
  EXPECT_THAT(report, HasSubstr("FAILED  copes with NaN and infinity: std::domain_error"));
  EXPECT_THAT(report, HasSubstr("FAILED  copes with results that lack the metric"));
  EXPECT_THAT(report, Not(HasSubstr("FAILED  ends with")));
}

TEST(Conformance, FindsARunThatStalls) {
  const Deciding forgetful([](const Result&) { return Decision::Pause; }, Pick::leave_paused());
  EXPECT_THAT(text_of(check_scheduler(forgetful, small)),
              HasSubstr("FAILED  ends with one worker: the run ended as 'stalled' with 16 trials"));
}

TEST(Conformance, FindsConfigsOutsideTheSpace) {
  struct Stray final : Searcher {
    std::string name() const override { return "stray"; }
    Suggestion suggest(const SearchRequest& /*request*/) const override {
      return Suggestion::of({{"x", 2}});
    }
  };
  const auto report = check_searcher(Stray(), {.space = Space{{"x", uniform(0, 1)}}, .steps = 2});
  EXPECT_THAT(text_of(report),
              HasSubstr(R"(FAILED  stays inside the space: the space cannot give {"x": 2})"));
}

TEST(Conformance, RefusesOptionsThatMakeNoSense) {
  EXPECT_REFUSED("num_samples is -1", check_scheduler(Fifo(), {.num_samples = unlimited}));
  EXPECT_REFUSED("steps is 0", check_searcher(RandomSearch(), {.steps = 0}));
}

}  // namespace
}  // namespace rung::test
