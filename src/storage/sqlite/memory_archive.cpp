#include "storage/sqlite/memory_archive.hpp"

#include <algorithm>

namespace rung::detail {

class MemoryArchive::Reader final : public RowReader {
 public:
  explicit Reader(const MemoryArchive& archive) : archive_(archive) {}

  Row row(std::int64_t seq) override {
    const std::scoped_lock lock(archive_.mutex_);
    return archive_.rows_.at(static_cast<std::size_t>(seq - 1));
  }

  Event event(std::int64_t seq, const Origins& origins) override {
    return decode(row(seq), origins);
  }

 private:
  const MemoryArchive& archive_;
};

void MemoryArchive::append(const std::vector<Event>& events) {
  constexpr std::size_t chunk_bytes = std::size_t{64} << 10U;
  const std::scoped_lock lock(mutex_);
  for (const Event& event : events) {
    if (event.as<event::Reported>() == nullptr) {
      rows_.push_back({.seq = event.seq,
                       .time = event.time,
                       .kind = static_cast<std::int64_t>(event.what.index()),
                       .trial = event.trial,
                       .previous = event.previous});
      continue;
    }
    Row row = encode(event, buffer_);
    if (chunks_.empty() || chunks_.back().capacity() - chunks_.back().size() < buffer_.size()) {
      chunks_.emplace_back().reserve(std::max(chunk_bytes, buffer_.size()));
    }
    std::string& chunk = chunks_.back().append(buffer_);
    row.payload = std::string_view(chunk).substr(chunk.size() - buffer_.size());
    rows_.push_back(row);
  }
}

std::unique_ptr<RowReader> MemoryArchive::reader() const { return std::make_unique<Reader>(*this); }

}  // namespace rung::detail
