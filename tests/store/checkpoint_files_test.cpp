#include "storage/checkpoints/checkpoint_files.hpp"

#include <gmock/gmock.h>

#include <fstream>

#include "formats/unpack.hpp"
#include "support/file_text.hpp"
#include "support/refusal.hpp"
#include "support/scratch_dir.hpp"

namespace rung::test {
namespace {

TEST(CheckpointFiles, WhatAStaleAttemptWritesDoesNotReachItsSuccessors) {
  const ScratchDir scratch;
  const std::filesystem::path dir = scratch.path() / "checkpoint_000003";
  const auto succeed = [&](const std::filesystem::path& stale) {
    const auto save = [&](const std::filesystem::path& own) {
      std::ofstream(own / "state") << "new";
      std::ofstream(stale / "state") << "old";
    };
    detail::write_checkpoint(dir, save, {.totals = {}, .config = {}, .attempt = 2});
    throw std::runtime_error("the lease has run out");
  };
  EXPECT_THROW(detail::write_checkpoint(dir, succeed, {.totals = {}, .config = {}, .attempt = 1}),
               std::runtime_error);
  EXPECT_EQ(text_of(dir / "state"), "new");
}

class CheckpointContent : public testing::Test {
 protected:
  using Path = std::filesystem::path;

  void write(const Saver& save) const { detail::write_checkpoint(dir_, save, {}); }
  std::string damage() const { return detail::find_checkpoint_damage(dir_).value_or(""); }

  const QuickDir scratch_;
  const Path dir_ = scratch_.path() / "checkpoint_000000";
};

TEST_F(CheckpointContent, OutlastsWhatItsLinksLedTo) {
  scratch_.write("live/weights", "first");
  const Path weights = scratch_.path() / "live/weights";
  write([&](const Path& dir) {
    create_hard_link(weights, dir / "hard");
    create_symlink(weights, dir / "absolute");
    create_symlink(Path("../live/weights"), dir / "relative");
    create_directory_symlink(weights.parent_path(), dir / "folder");
  });
  std::ofstream(weights) << "later";
  for (const char* name : {"hard", "absolute", "relative", "folder/weights"}) {
    EXPECT_EQ(text_of(dir_ / name), "first") << name;
  }
  EXPECT_EQ(damage(), "");
}

TEST_F(CheckpointContent, ALinkWithNoEndIsRefused) {
  EXPECT_REFUSED("'w', that cannot be followed",
                 write([](const Path& dir) { create_symlink(Path("gone"), dir / "w"); }));
  EXPECT_REFUSED("leads to a directory that holds it",
                 write([](const Path& dir) { create_symlink(Path(".."), dir / "up"); }));
  EXPECT_TRUE(is_empty(scratch_.path()));
}

TEST_F(CheckpointContent, AnyChangedByteIsFound) {
  constexpr std::streamoff size = 600'000;
  for (const std::string name : {"weights", "caf\xE9", "line\nbreak"}) {
    for (const std::streamoff place : {std::streamoff{0}, size / 2, size - 1}) {
      write([&](const Path& dir) { std::ofstream(dir / name) << std::string(size, 'w'); });
      ASSERT_EQ(damage(), "");
      std::fstream(dir_ / name).seekp(place).put('x');
      EXPECT_THAT(damage(), testing::HasSubstr("does not match its checksum"));
    }
  }
}

TEST_F(CheckpointContent, PruningSparesAFileThatWasAdded) {
  write([](const Path& dir) { std::ofstream(dir / "weights") << 1; });
  std::ofstream(dir_ / "notes") << "mine";
  detail::delete_checkpoint(dir_);
  EXPECT_THAT(std::vector<Path>(std::filesystem::directory_iterator(dir_), {}),
              testing::ElementsAre(dir_ / "notes"));
}

TEST_F(CheckpointContent, ADirectoryThatHasItsNameIsKeptBesideIt) {
  scratch_.write("checkpoint_000000/weights", "the trial's own");
  write([](const Path& dir) { std::ofstream(dir / "weights") << "saved"; });
  EXPECT_EQ(text_of(dir_ / "weights"), "saved");
  EXPECT_EQ(text_of(Path(dir_) += ".old/weights"), "the trial's own");
}

TEST_F(CheckpointContent, AStoredManifestOfFormatTwoOpens) {
  unpack("checkpoint2", scratch_.path());
  EXPECT_EQ(detail::read_checkpoint_totals(dir_).iteration, 2);
  std::ofstream(dir_ / "caf\xE9") << "9\n";
  EXPECT_THAT(damage(), testing::HasSubstr("does not match its checksum"));
}

}  // namespace
}  // namespace rung::test
