#include <gmock/gmock.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "os/files/bounded_read.hpp"
#include "rung/rung.hpp"
#include "support/missing_package.hpp"
#include "support/python.hpp"
#include "support/refusal.hpp"
#include "support/scratch_dir.hpp"

namespace rung {
namespace {

class Media : public testing::Test {
 protected:
  /// Of a trial that gives this result twice.
  Analysis reported(const Result& result) const {
    const auto train = [result](const Config& /*config*/, Trial& trial) {
      trial.report(result);
      trial.report(result);
    };
    return run({.trainable = train, .storage = {.local_dir = dir_.path()}});
  }

  static Image ramp(std::size_t height, std::size_t width, std::size_t shift = 0) {
    Image image{height, width};
    for (std::size_t row = 0; row < height; ++row) {
      for (std::size_t column = 0; column < width; ++column) {
        for (const std::size_t level : {4 * row, 4 * column, shift}) {
          image.pixels.push_back(static_cast<std::uint8_t>(level));
        }
      }
    }
    return image;
  }

  test::ScratchDir dir_;
};

TEST_F(Media, ImagesInAResultBecomeFilesThatPillowAndTensorBoardRead) {
  const std::string python = test::python_named_by("RUNG_TEST_PYTHON");
  if (python.empty()) {
    test::skip_for_missing_package("RUNG_TEST_PYTHON names no Python with TensorBoard");
    return;
  }
  const std::vector film{ramp(3, 5), ramp(3, 5, 200)};
  const Image colourful = ramp(60, 60);
  const Analysis analysis = reported({{"val", {{"film", gif(film, 4)}}},
                                      {"grey", png({1, 2, 1, {7, 9}})},
                                      {"colourful", gif({&colourful, 1})}});
  EXPECT_EQ(analysis.trial(0).last_result.get<std::string>("val/film"), "media/val-film_2.gif");
  const auto read = nlohmann::json::parse(
      test::lines_from(python, "output/read_images.py", {analysis.dir(0)}).at(0));
  const nlohmann::json& files = read.at("files");
  EXPECT_EQ(files.size(), 6);
  EXPECT_EQ(files.at("val-film_1.gif"),
            nlohmann::json({{{"pixels", film[0].pixels}, {"ms", 250}},
                            {{"pixels", film[1].pixels}, {"ms", 250}}}));
  EXPECT_EQ(files.at("grey_2.png")[0]["pixels"], nlohmann::json({7, 7, 7, 9, 9, 9}));
  const std::vector<int> quantised = files.at("colourful_1.gif")[0]["pixels"];
  for (std::size_t i = 0; i < colourful.pixels.size(); ++i) {
    ASSERT_NEAR(quantised.at(i), colourful.pixels[i], 24) << i;
  }
  EXPECT_EQ(read["shown"].at("ray/tune/val/film"), nlohmann::json({{1, 3, 5, 2}, {2, 3, 5, 2}}));
  EXPECT_EQ(read["shown"].at("ray/tune/grey"), nlohmann::json({{1, 1, 2, 1}, {2, 1, 2, 1}}));
}

TEST_F(Media, NoKeyLeavesTheDirectoryOrSharesAFile) {
  const Analysis analysis = reported({{"../a b", png(ramp(1, 1))}, {"../a?b", png(ramp(1, 1))}});
  const Result& last = analysis.trial(0).last_result;
  const std::filesystem::path file = last.get<std::string>("../a b");
  EXPECT_EQ(file.parent_path(), "media");
  EXPECT_TRUE(exists(analysis.dir(0) / file));
  EXPECT_NE(file, last.get<std::string>("../a?b"));
}

TEST_F(Media, RefusesWhatIsNoImage) {
  EXPECT_REFUSED("has 1 bytes", png({2, 2, 1, {0}}));
  EXPECT_REFUSED("1 or 3 channels", png({1, 1, 2, {0, 0}}));
  EXPECT_REFUSED("at least one frame", gif({}));
  EXPECT_REFUSED("of one size", gif(std::vector{ramp(1, 2), ramp(2, 1)}));
  EXPECT_REFUSED("frames_per_second", GifEncoder(std::nan("")));
  EXPECT_THAT(reported({{"x", "data:image/png;base64,AAAA"}}).trial(0).error,
              testing::HasSubstr("'x' starts as the data URL"));
}

TEST_F(Media, AListOfPngsBecomesTheGifOfItsFrames) {
  const std::vector<Image> frames{ramp(8, 12), ramp(8, 12, 100)};
  const Analysis analysis =
      reported({{"listed", Value::list({png(frames[0]), png(frames[1])})}, {"made", gif(frames)}});
  EXPECT_EQ(analysis.trial(0).last_result.at("listed"), "media/listed_2.gif");
  EXPECT_EQ(detail::read_up_to(analysis.dir(0) / "media/listed_2.gif", 1 << 20),
            detail::read_up_to(analysis.dir(0) / "media/made_2.gif", 1 << 20));
}

TEST_F(Media, AFrameOfAnotherSizeIsNamed) {
  EXPECT_THAT(reported({{"x", Value::list({png(ramp(8, 8)), png(ramp(4, 4))})}}).trial(0).error,
              testing::HasSubstr("frame 1 of the result's 'x'"));
}

TEST_F(Media, AFrameThatIsCutShortIsNamed) {
  EXPECT_THAT(
      reported({{"x", Value::list({png(ramp(8, 8)).text().substr(0, 102)})}}).trial(0).error,
      testing::HasSubstr("frame 0 of the result's 'x'"));
}

}  // namespace
}  // namespace rung
