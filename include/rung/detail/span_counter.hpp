#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace rung::detail {

/// Values that each hold over a span of time. It counts those that hold at a time, and those of
/// them above a threshold, in a time that grows only with the logarithm of their number.
class SpanCounter {
 public:
  struct Count {
    std::int64_t all = 0;
    std::int64_t above = 0;
  };

  /// The span is [from, to). Swapping the two takes an earlier span away again.
  void add(double from, double to, double value);
  Count count(double time, double threshold) const;

 private:
  struct Point {
    double time = 0;
    double value = 0;
  };

  /// A fixed set of points, as a wavelet matrix over the ranks of their values in order of time.
  class Block {
   public:
    explicit Block(std::vector<Point> points);

    const std::vector<Point>& points() const { return points_; }
    Count until(double time, double threshold) const;

   private:
    struct Word {
      std::uint64_t bits = 0;
      std::size_t ones_before = 0;
    };

    static std::size_t ones_before(const std::vector<Word>& level, std::size_t position);

    std::vector<Point> points_;
    std::vector<double> sorted_values_;
    /// One for each bit of a rank, from the highest.
    std::vector<std::vector<Word>> levels_;
    std::vector<std::size_t> zeros_;
  };

  /// A growing set: a few loose points, and blocks that each dwarf the next.
  struct Points {
    void add(Point point);
    Count until(double time, double threshold) const;

    std::vector<Block> blocks;
    std::vector<Point> loose;
  };

  Points starts_;
  Points ends_;
};

}  // namespace rung::detail
