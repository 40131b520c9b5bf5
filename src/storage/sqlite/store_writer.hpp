#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>

#include "storage/sqlite/definition.hpp"
#include "storage/sqlite/driver_lock.hpp"
#include "storage/sqlite/sqlite.hpp"

namespace rung::detail {

/// The one writer of an experiment's store. One thread at a time may use it.
class StoreWriter {
 public:
  /// Without a write-ahead log any reader holds up a commit, which waits for it without limit.
  struct Patience {
    /// Ends the wait: the store is replaced by a copy, and the reader keeps the old file.
    std::stop_token hurry = {};
    /// Is called with a message on the first long wait.
    std::function<void(std::string)> tell = {};
  };

  /// Takes the driver's lock. Until `begin`, a stored experiment is left as it is.
  explicit StoreWriter(const std::filesystem::path& dir);
  StoreWriter(const StoreWriter&) = delete;
  StoreWriter& operator=(const StoreWriter&) = delete;
  ~StoreWriter();

  /// Nothing unless there is an experiment with work in it: an empty one is simply replaced.
  const std::optional<Definition>& stored() const { return stored_; }
  const Connection& connection() const { return connection_; }

  void begin(const Definition& definition, const Patience& patience);
  /// Returns once the batch would survive a power cut.
  void commit(const Batch& batch, const Patience& patience);

 private:
  void configure() const;
  void choose_journal();
  void transact(const std::function<void()>& work, const Patience& patience);
  void leave_readers_behind();
  void create(const Definition& definition, const Patience& patience);
  void write_state(const std::string& method, const std::optional<MethodState>& state);

  std::filesystem::path dir_;
  DriverLock lock_;
  Connection connection_;
  std::optional<Definition> stored_;
  std::optional<Statement> insert_;
  std::string buffer_;
  bool is_journal_chosen_ = false;
  bool has_told_of_wait_ = false;
};

}  // namespace rung::detail
