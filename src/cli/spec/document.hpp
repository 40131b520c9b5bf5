#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "rung/value.hpp"

namespace rung::spec {

/// Where something was written.
struct Place {
  /// A file's path as it was given, or a flag such as `--config`.
  std::shared_ptr<const std::string> source = {};
  /// From 1; 0 in a flag.
  int line = 0;

  /// `tune.yaml:12`, or `--config`.
  std::string describe() const;
};

/// Throws `InputError`: "tune.yaml:12: `message`".
[[noreturn]] void refuse(const Place& place, const std::string& message);

/// Things that the user should hear of, a line each, beginning with their place.
using Notices = std::vector<std::string>;

/// Adds a notice, unless there are so many that nobody would read it.
void add_notice(Notices& notices, const Place& place, const std::string& message);

/// A template, because Clang would otherwise need it complete before `Item`, which it holds.
template <class Held>
struct Keyed {
  std::string key;
  /// The key's.
  Place place;
  Held value;
};

struct Item;
using Entry = Keyed<Item>;

/// A value that knows where it was written. Aliases and merge keys have been expanded.
struct Item {
  Value::Kind kind = Value::Kind::Null;
  Place place = {};
  /// For a kind other than a list or a map.
  Value scalar = {};
  /// A scalar as it was written, so that `name: 1.10` or an argument `007` can stay text.
  std::string spelling = {};
  /// Whether it is a YAML scalar without quotes.
  bool is_plain = false;
  std::vector<Item> items = {};
  /// In the order written. No key repeats.
  std::vector<Entry> entries = {};

  /// One of a map's own keys, or null.
  const Item* find(std::string_view key) const;
  Value to_value() const;
};

// These throw `InputError`, with the place.

/// Reads a file: as JSON if its name ends in `.json`, otherwise as JSON or else YAML.
Item read_document(const std::filesystem::path& file, Notices& notices);
/// Reads the argument of a flag such as `--config`: JSON, or else YAML's flow style.
Item read_argument(std::string_view text, const std::string& flag, Notices& notices);

}  // namespace rung::spec
