#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>

#include "rung/simulate.hpp"

namespace rung::detail {

/// Recorded curves, however they are kept. They are numbered config by config, and any thread may
/// read them.
class CurveSource {
 public:
  struct Step {
    Result result = {};
    double seconds = 1;
  };

  virtual ~CurveSource() = default;

  virtual std::size_t configs() const = 0;
  virtual std::string name(std::size_t config) const = 0;
  /// After the last config, it is the number of curves.
  virtual std::size_t first_curve(std::size_t config) const = 0;
  virtual std::size_t steps(std::size_t curve) const = 0;
  virtual Curve::End end(std::size_t curve) const = 0;
  virtual Step step(std::size_t curve, std::size_t step) const = 0;
  /// Roughly the memory that the curves take.
  virtual std::size_t bytes() const = 0;
  /// The same curves for one who reads only these fields, or null if that would save nothing.
  virtual std::unique_ptr<const CurveSource> narrowed(std::span<const std::string> /*keys*/) const {
    return nullptr;
  }

  std::size_t curves() const { return first_curve(configs()); }
  std::size_t seeds(std::size_t config) const {
    return first_curve(config + 1) - first_curve(config);
  }
};

/// The configs must outlive it. Throws `InputError` for seconds that make no sense.
std::unique_ptr<const CurveSource> source_of(std::span<const RecordedConfig> configs);

struct TableIndex;
std::unique_ptr<const CurveSource> source_of(const std::shared_ptr<const TableIndex>& table);

struct CurveTableAccess {
  static const CurveSource& curves(const CurveTable& table) { return *table.curves_; }
};

}  // namespace rung::detail
