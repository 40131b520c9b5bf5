#include <gmock/gmock.h>
#include <zlib.h>

#include "idx.hpp"
#include "made_up_data.hpp"
#include "rung/error.hpp"

namespace fashion {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

class Idx : public MadeUpData {
 protected:
  std::string gzipped(const std::string& bytes) const {
    gzFile file = gzopen((dir / "packed").c_str(), "wb");
    gzfwrite(bytes.data(), 1, bytes.size(), file);
    gzclose(file);
    return read_file(dir / "packed");
  }

  static void expect_unreadable(const std::filesystem::path& path, int rank,
                                const std::string& problem) {
    EXPECT_THAT([&] { read_idx(path, rank); }, ThrowsMessage<rung::InputError>(AllOf(
                                                   HasSubstr(path.string()), HasSubstr(problem))));
  }

  const std::string two_by_three = idx_header({2, 3}) + "abcdef";
};

TEST_F(Idx, ReadsPlainAndGzippedFiles) {
  for (const std::string& bytes : {two_by_three, gzipped(two_by_three)}) {
    const IdxArray array = read_idx(write("array", bytes), 2);
    EXPECT_THAT(array.shape, ElementsAre(2, 3));
    EXPECT_THAT(array.bytes, ElementsAre('a', 'b', 'c', 'd', 'e', 'f'));
  }
}

TEST_F(Idx, SaysWhyAFileCannotBeRead) {
  expect_unreadable(dir / "absent", 2, "No such file");
  expect_unreadable(dir, 2, "Is a directory");
}

TEST_F(Idx, RefusesAFileCutAnywhere) {
  for (const std::string& bytes : {two_by_three, gzipped(two_by_three)}) {
    for (std::size_t length = 0; length < bytes.size(); ++length) {
      SCOPED_TRACE(length);
      expect_unreadable(write("cut", bytes.substr(0, length)), 2, "is truncated");
    }
  }
}

TEST_F(Idx, RefusesOtherContents) {
  expect_unreadable(write("page", "<html></html>"), 2, "not an IDX file");
  expect_unreadable(write("array", two_by_three), 3, "rank 2, needs rank 3");
  expect_unreadable(write("long", two_by_three + "g"), 2, "more data than its header says");
}

TEST_F(Idx, RefusesAWrongChecksum) {
  std::string bytes = gzipped(two_by_three);
  ++bytes[bytes.size() - 8];
  expect_unreadable(write("damaged", bytes), 2, "is damaged");
}

TEST_F(Idx, DoesNotTrustAHugeHeader) {
  constexpr std::size_t most = 0xffffffff;
  expect_unreadable(write("huge", idx_header({most, most})), 2, "is truncated");
  expect_unreadable(write("huger", idx_header({most, most, most})), 3, "impossible size");
}

class LoadDataset : public MadeUpData {
 protected:
  void expect_refused(const std::string& problem) const {
    EXPECT_THAT([&] { load_dataset(dir, 200); },
                ThrowsMessage<rung::InputError>(HasSubstr(problem)));
  }
};

TEST_F(LoadDataset, HoldsOutTheLastTenthOfTheSlice) {
  const Dataset dataset = load_dataset(dir, 100);
  EXPECT_EQ(dataset.tuning.train.size(), 90);
  EXPECT_EQ(dataset.tuning.validation.size(), 10);
  EXPECT_EQ(dataset.test.size(), 30);
  // An image's last pixel is its position in the file.
  EXPECT_EQ(dataset.tuning.train.pixels.back(), 89);
  EXPECT_EQ(dataset.tuning.validation.pixels[image_pixels - 1], 90);
  EXPECT_EQ(load_dataset(dir, 1000).tuning.train.size(), 180);
}

TEST_F(LoadDataset, NamesThePackageForAMissingFile) {
  std::filesystem::remove(dir / "t10k-labels-idx1-ubyte");
  expect_refused("nor t10k-labels-idx1-ubyte; install the package dataset-fashion-mnist");
}

TEST_F(LoadDataset, RefusesOtherImages) {
  write("train-images-idx3-ubyte", idx_header({1, 2, 3}) + "abcdef");
  expect_refused("2 by 3 pixels");
  write_images("train", 9);
  expect_refused("9 images, needs at least 10");
}

TEST_F(LoadDataset, RefusesLabelsThatDoNotFit) {
  write("train-labels-idx1-ubyte", idx_header({3}) + std::string(3, 0));
  expect_refused("3 labels for 200 images");
  write("train-labels-idx1-ubyte", idx_header({200}) + std::string(200, 10));
  expect_refused("the label 10");
}

}  // namespace
}  // namespace fashion
