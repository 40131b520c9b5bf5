#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "storage/sqlite/archive.hpp"

namespace rung::detail {

/// The results of an experiment in memory, encoded to save room. Of other events it keeps only the
/// links: such an experiment is never replayed.
class MemoryArchive final : public Archive {
 public:
  void append(const std::vector<Event>& events);
  /// It must not outlive the archive.
  std::unique_ptr<RowReader> reader() const override;

 private:
  class Reader;

  mutable std::mutex mutex_;
  std::deque<Row> rows_;
  /// The rows point into these, which therefore never grow past their first capacity.
  std::deque<std::string> chunks_;
  std::string buffer_;
};

}  // namespace rung::detail
