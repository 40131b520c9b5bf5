#include "rung/detail/span_counter.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace rung::detail {
namespace {

constexpr std::size_t word_bits = 64;
constexpr std::size_t max_loose_points = 256;
/// Higher means fewer blocks to look in, and more rebuilding.
constexpr std::size_t block_ratio = 4;

}  // namespace

void SpanCounter::add(double from, double to, double value) {
  starts_.add({.time = from, .value = value});
  ends_.add({.time = to, .value = value});
}

SpanCounter::Count SpanCounter::count(double time, double threshold) const {
  const Count started = starts_.until(time, threshold);
  const Count ended = ends_.until(time, threshold);
  return {.all = started.all - ended.all, .above = started.above - ended.above};
}

void SpanCounter::Points::add(Point point) {
  loose.push_back(point);
  if (loose.size() < max_loose_points) {
    return;
  }
  std::vector<Point> merged = std::exchange(loose, {});
  std::ranges::sort(merged, {}, &Point::time);
  for (; !blocks.empty() && blocks.back().points().size() <= block_ratio * merged.size();
       blocks.pop_back()) {
    std::vector<Point> both(merged.size() + blocks.back().points().size());
    std::ranges::merge(blocks.back().points(), merged, both.begin(), {}, &Point::time,
                       &Point::time);
    merged = std::move(both);
  }
  blocks.emplace_back(std::move(merged));
}

SpanCounter::Count SpanCounter::Points::until(double time, double threshold) const {
  Count count;
  for (const Point& point : loose) {
    count.all += point.time <= time ? 1 : 0;
    count.above += point.time <= time && point.value > threshold ? 1 : 0;
  }
  for (const Block& block : blocks) {
    const Count more = block.until(time, threshold);
    count.all += more.all;
    count.above += more.above;
  }
  return count;
}

SpanCounter::Block::Block(std::vector<Point> points) : points_(std::move(points)) {
  const std::size_t size = points_.size();
  std::vector<std::pair<double, std::size_t>> by_value(size);
  for (std::size_t i = 0; i < size; ++i) {
    by_value[i] = {points_[i].value, i};
  }
  std::ranges::sort(by_value, {}, &std::pair<double, std::size_t>::first);
  std::vector<std::size_t> ranks(size);
  sorted_values_.resize(size);
  for (std::size_t rank = 0; rank < size; ++rank) {
    sorted_values_[rank] = by_value[rank].first;
    ranks[by_value[rank].second] = rank;
  }
  // Each level notes one bit of every rank, then moves the ranks that have it behind the others.
  std::vector<std::size_t> with_bit(size);
  for (auto bit = static_cast<std::size_t>(std::bit_width(size)); bit-- > 0;) {
    std::vector<Word>& level = levels_.emplace_back((size / word_bits) + 1);
    std::size_t ones = 0;
    for (std::size_t i = 0; i < size; ++i) {
      const std::size_t rank = ranks[i];
      const std::size_t is_set = (rank >> bit) & 1U;
      level[i / word_bits].bits |= std::uint64_t{is_set} << (i % word_bits);
      ranks[i - ones] = with_bit[ones] = rank;
      ones += is_set;
      level[(i + 1) / word_bits].ones_before += (i + 1) % word_bits == 0 ? ones : 0;
    }
    zeros_.push_back(size - ones);
    std::copy_n(with_bit.begin(), ones, ranks.end() - static_cast<std::ptrdiff_t>(ones));
  }
}

std::size_t SpanCounter::Block::ones_before(const std::vector<Word>& level, std::size_t position) {
  const Word& word = level[position / word_bits];
  const std::uint64_t earlier = (std::uint64_t{1} << (position % word_bits)) - 1;
  return word.ones_before + static_cast<std::size_t>(std::popcount(word.bits & earlier));
}

SpanCounter::Count SpanCounter::Block::until(double time, double threshold) const {
  const std::int64_t all =
      std::ranges::upper_bound(points_, time, {}, &Point::time) - points_.begin();
  const auto first_above = static_cast<std::size_t>(
      std::ranges::upper_bound(sorted_values_, threshold) - sorted_values_.begin());
  // Follows the points whose ranks begin as `first_above` does, counting those that fall below it.
  std::size_t below = 0;
  std::size_t begin = 0;
  auto end = static_cast<std::size_t>(all);
  for (std::size_t depth = 0; depth < levels_.size() && begin < end; ++depth) {
    const std::vector<Word>& level = levels_[depth];
    const std::size_t ones_to_begin = ones_before(level, begin);
    const std::size_t ones_to_end = ones_before(level, end);
    if (((first_above >> (levels_.size() - 1 - depth)) & 1U) != 0) {
      below += (end - begin) - (ones_to_end - ones_to_begin);
      begin = zeros_[depth] + ones_to_begin;
      end = zeros_[depth] + ones_to_end;
    } else {
      begin -= ones_to_begin;
      end -= ones_to_end;
    }
  }
  return {.all = all, .above = all - static_cast<std::int64_t>(below)};
}

}  // namespace rung::detail
