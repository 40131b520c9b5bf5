#include <gmock/gmock.h>

#include <sstream>

#include "rung/rung.hpp"
#include "rung/simulate.hpp"
#include "support/refusal.hpp"
#include "support/scratch_dir.hpp"

namespace rung {
namespace {

class CurveTables : public testing::Test {
 protected:
  /// A line for each curve.
  std::string read(std::string_view bytes) const {
    dir_.write("curves.csv", bytes);
    std::ostringstream text;
    for (const RecordedConfig& config : read_curves(dir_.path() / "curves.csv", "loss")) {
      for (const Curve& curve : config.curves) {
        text << config.name << ':';
        for (std::size_t i = 0; i < curve.results.size(); ++i) {
          text << ' ' << curve.results[i].find("loss").value_or(Value()) << '/' << curve.seconds[i];
        }
        text << (curve.end == Curve::End::CutShort ? " cut\n" : "\n");
      }
    }
    return text.str();
  }

  test::QuickDir dir_;
};

TEST_F(CurveTables, ReadTheSameHoweverTheyWereSaved) {
  const std::string clean =
      "config_id,lr,epoch,loss,seconds\na,0.1,1,0.5,2\na,0.1,2,-0.25,\nb,,1,nan,1.5\n";
  std::string with_tabs;
  std::string utf16 = "\xFF\xFE";
  for (const char c : clean) {
    with_tabs += c == ',' ? '\t' : c;
    utf16.append({with_tabs.back(), '\0'});
  }
  const std::string by_excel =
      "\xEF\xBB\xBF"
      "config_id;lr;epoch;loss;seconds\r\na;0,1;1;0,5;2\r\na;0,1;2;-0,25;\r\n;;;;\r\nb;;1;NaN;1,5";
  const std::string with_bars =
      "sep=|\rConfig ID|a,b,c,d,e,f|Epoch|Loss|Seconds||\r"
      "a|x|2|\xE2\x88\x92.25\r\ra|x|1|+5E-1|2||\rb||1|NA|1.5\r";
  const std::string by_hand =
      "\n,,\n\"config_id\", \"note\", \"epoch\", \"loss\", seconds\n"
      "\"a\", \"say \"\"hi\"\",\nthen\", 1.0, \"0,5\" , 2\na,,2,-0.25,\n b ,,1,nan,1.5\n\n";
  const std::string by_pandas =
      ",trial_id,training_iteration,loss,time_this_iter_s\n"
      "0,a,1,0.5,2\n1,b,1,NaN,1.5\n2,a,2,-0.25,\n";
  for (const std::string& saved : {clean, with_tabs, by_excel, with_bars, by_hand, by_pandas}) {
    EXPECT_EQ(read(saved), "a: 0.5/2 -0.25/1\nb: NaN/1.5 cut\n") << saved;
  }
  EXPECT_REFUSED("save it as UTF-8", read(utf16));
}

TEST_F(CurveTables, KeepSeedsApartAndPassOverAMissingMetric) {
  EXPECT_EQ(read("config_id,seed,epoch,loss\na,0,1,1\na,1,1,\na,1,2,4\na,0,2,2\n"),
            "a: 1.0/1 2.0/1\na: null/1 4.0/1\n");
}

TEST_F(CurveTables, TakeAsFieldsTheColumnsThatVaryAlongSomeCurve) {
  dir_.write("curves.csv",
             "config_id,lr,late,epoch,loss,config/x,size\n"
             "a,1,5,2,0.5,1,7\nb,2,5,1,0.4,1,3\na,1,5,1,0.6,2,7.0\nb,2,6,2,0.3,1,3\n");
  const std::vector<RecordedConfig> configs = read_curves(dir_.path() / "curves.csv", "loss");
  EXPECT_EQ(configs.at(0).curves.at(0).results.at(0).to_value(),
            Value({{"late", 5}, {"epoch", 1}, {"loss", 0.6}}));
}

/// It reads a field that it does not name.
struct StopsTheCostly final : Scheduler {
  std::string name() const override { return "StopsTheCostly"; }
  Decision decide(const TrialInfo& /*trial*/, const Result& result,
                  const TrialBoard& /*board*/) const override {
    return result.get<double>("cost") > 5 ? Decision::Stop : Decision::Continue;
  }
};

TEST_F(CurveTables, SimulateAsTheirCurvesDoWhateverIsRead) {
  std::ostringstream text;
  text << "config_id,seed,epoch,loss,other,cost,clock,seconds\n";
  Random random(3);
  for (int row = 0; row < 12 * 2 * 9; ++row) {
    const int epoch = 1 + (row / 24);
    text << row % 12 << ',' << row / 12 % 2 << ',' << epoch << ',' << random.uniform() << ','
         << random.uniform() << ',' << random.below(7) << ',' << 3 * epoch << ",2\n";
  }
  dir_.write("curves.csv", text.str());
  const CurveTable table(dir_.path() / "curves.csv", "loss");
  const std::vector<RecordedConfig> configs = read_curves(dir_.path() / "curves.csv", "loss");
  const auto figures = [](const SimulationReport& report) {
    return std::tuple(report.best.mean, report.held_out.mean, report.cost.mean, report.seconds.mean,
                      report.warnings);
  };
  const std::vector<AnyScheduler> schedulers{
      AsyncHyperBand({.time_attr = "clock", .max_t = 27}), AsyncHyperBand({.time_attr = "clok"}),
      HyperBand({.max_t = 9, .objective = maximize("other")}), StopsTheCostly()};
  for (const AnyScheduler& scheduler : schedulers) {
    for (const SimulationOptions& options :
         {SimulationOptions{.objective = minimize("loss"), .repeats = 2},
          {.objective = minimize("loss", Scope::Best),
           .constraints = {at_most("cost", 4)},
           .repeats = 2}}) {
      EXPECT_EQ(figures(simulate(scheduler, table, options)),
                figures(simulate(scheduler, configs, options)));
    }
  }
}

TEST_F(CurveTables, AreRefusedWithTheLineAndTheCause) {
  const std::string header = "config_id,epoch,loss,seconds\n";
  EXPECT_REFUSED("curves.csv:1: it is empty", read(""));
  EXPECT_REFUSED("no row below the header", read(header));
  EXPECT_REFUSED("did you mean 'los'", read("config_id,epoch,los\na,1,1\n"));
  EXPECT_REFUSED("two columns 'loss'", read("config_id,epoch,loss,loss\na,1,1,2\n"));
  EXPECT_REFUSED("curves.csv:4: 'loss' is \"high\"", read(header + "\"a\nb\",1,1,1\na,1,high,1\n"));
  EXPECT_REFUSED("curves.csv:3: 'epoch' is \"1\"", read(header + "a,1,1,1\na,1,2,1\n"));
  EXPECT_REFUSED("'seconds' is \"-1\"", read(header + "a,1,1,-1\n"));
  EXPECT_REFUSED("the row has 5 cells", read(header + "a,1,0,5,1\n"));
  EXPECT_REFUSED("the row has 2 cells", read(header + "a,1"));
  EXPECT_REFUSED("curves.csv:2: a quote is never closed", read(header + "\"a,1,1,1\n"));
  EXPECT_REFUSED("1,200 on line 2 may have", read(header + "a,1,\"1,200\",1\na,2,900,1\n"));
  EXPECT_REFUSED("2.500 on line 2 may have", read("config_id;epoch;loss\na;1;2.500\na;2;950,5\n"));
  EXPECT_EQ(read("config_id;epoch;loss\na;1;2,500\na;2;0,125\n"), "a: 2.5/1 0.125/1\n");
  EXPECT_REFUSED("not text", read(std::string("PK\3\4\0\0", 6)));
  EXPECT_REFUSED("No such file", read_curves(dir_.path() / "absent.csv", "loss"));
  std::filesystem::resize_file(dir_.path() / "curves.csv", std::uintmax_t{1} << 30U);
  EXPECT_REFUSED("limit of 256 MiB", read_curves(dir_.path() / "curves.csv", "loss"));
}

}  // namespace
}  // namespace rung
