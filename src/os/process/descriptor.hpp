#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace rung::detail {

/// An open pipe or socket, or none.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept;
  ~Descriptor() { close(); }

  int number() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }
  void close();

  /// Reads once, at most 64 KiB. At the end of the input it closes. The bytes are valid until this
  /// thread reads again, and empty if there were none.
  std::string_view read_some();

 private:
  int number_ = -1;
};

struct DescriptorPair {
  Descriptor ours;
  Descriptor theirs;
};

// These throw `Error`. Their descriptors are closed on exec.

/// `ours` reads without blocking, and `theirs` writes.
DescriptorPair make_pipe();
DescriptorPair make_socket_pair();

/// Lets any thread, such as one that runs a stop callback, end a `wait_for_input`.
class Bell {
 public:
  Bell();

  void ring() const;
  /// Readable from `ring` until `silence`.
  const Descriptor& descriptor() const { return descriptor_; }
  void silence() const;

 private:
  Descriptor descriptor_;
};

/// Waits until one of at most 8 is readable or has ended, passing over closed ones. Bit `i` of the
/// answer stands for the `i`th, so it is 0 if the time ran out.
unsigned wait_for_input(std::initializer_list<const Descriptor*> descriptors,
                        std::optional<double> timeout_seconds = std::nullopt);

/// Throws `Error`: "could not `action`: the cause that errno gives".
[[noreturn]] void throw_system_error(const std::string& action);

}  // namespace rung::detail
