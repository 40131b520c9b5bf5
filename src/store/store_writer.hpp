#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "store/definition.hpp"
#include "store/driver_lock.hpp"
#include "store/sqlite.hpp"

namespace rung::detail {

/// The one writer of an experiment's store. One thread at a time may use it.
class StoreWriter {
 public:
  /// Takes the driver's lock. Until `begin`, a stored experiment is left as it is.
  explicit StoreWriter(const std::filesystem::path& dir);
  StoreWriter(const StoreWriter&) = delete;
  StoreWriter& operator=(const StoreWriter&) = delete;
  ~StoreWriter();

  /// Nothing unless there is an experiment with work in it: an empty one is simply replaced.
  const std::optional<Definition>& stored() const { return stored_; }
  const Connection& connection() const { return connection_; }

  void begin(const Definition& definition);
  /// Returns once the batch would survive a power cut.
  void commit(const Batch& batch);

 private:
  void create(const Definition& definition);
  void write_state(const std::string& method, const std::optional<MethodState>& state);

  std::filesystem::path dir_;
  DriverLock lock_;
  Connection connection_;
  std::optional<Definition> stored_;
  std::optional<Statement> insert_;
  std::string buffer_;
};

}  // namespace rung::detail
