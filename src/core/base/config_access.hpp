#pragma once

#include <memory>
#include <string_view>
#include <utility>

#include "rung/config.hpp"

namespace rung::detail {

/// Told of every path that is read from a config, on the reader's thread.
class ReadObserver {
 public:
  virtual ~ReadObserver() = default;
  /// The empty path is the whole config.
  virtual void on_read(std::string_view path) = 0;
};

struct ConfigAccess {
  /// Takes a map as it is: it must be nested properly already.
  static Config adopt(Value map) {
    Config config;
    config.root_ = std::make_shared<const Value>(std::move(map));
    return config;
  }

  static Config observed(Config config, std::shared_ptr<ReadObserver> observer) {
    config.observer_ = std::move(observer);
    return config;
  }

  static ReadObserver* observer(const Config& config) { return config.observer_.get(); }

  /// The map, without counting as a read.
  static const Value& peek(const Config& config);
};

/// The value with each map key such as `a/b` turned into nested maps.
Value nest_keys(const Value& value);

}  // namespace rung::detail
