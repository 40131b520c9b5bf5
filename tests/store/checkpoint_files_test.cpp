#include "store/checkpoint_files.hpp"

#include <gtest/gtest.h>

#include <fstream>

#include "support/file_text.hpp"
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

}  // namespace
}  // namespace rung::test
