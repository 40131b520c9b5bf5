#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "cli/spec/document.hpp"

namespace rung::spec {

/// A document as a parser meets it, flat and with its aliases not yet expanded. A map's parts are
/// its keys and values in turn. Every member throws `InputError` past a limit.
class Outline {
 public:
  /// These two return a position that an alias can name.
  std::size_t add_scalar(Item scalar);
  std::size_t open(Value::Kind kind, Place place);
  void close();
  void add_alias(std::size_t target, const Place& place);

  bool empty() const { return parts_.empty(); }

  /// Expands aliases and merge keys, and keeps the last of equal keys.
  Item to_tree(Notices& notices) const;

 private:
  class Expander;

  struct Part {
    /// A list or a map has only its kind and its place.
    Item item;
    /// The position after its last part; 0 while it is open.
    std::size_t end = 0;
    /// Its own position, or for an alias that of the anchor.
    std::size_t target = 0;
  };

  std::vector<Part> parts_;
  std::vector<std::size_t> open_;
};

}  // namespace rung::spec
