#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "rung/error.hpp"

struct sqlite3;
struct sqlite3_stmt;

// A thin layer over SQLite that owns its handles and throws `StorageError`.

namespace rung::detail {

/// Another connection has held its lock for as long as this one waits.
class LockedError : public StorageError {
 public:
  using StorageError::StorageError;
};

class Connection {
 public:
  enum class Access {
    Create,
    Write,
    Read,
    /// Without locks or a write-ahead log, for a file that nobody can be writing.
    ReadFrozen,
    /// Likewise, but with its log, whose index is built in memory.
    ReadFrozenLog,
  };

  Connection(std::filesystem::path file, Access access);

  void execute(const std::string& sql) const;
  /// Runs a statement and ignores any failure.
  void attempt(const char* sql) const noexcept;
  std::int64_t integer_of(const char* query) const;
  /// Becomes one plain file with all that `source` has committed.
  void copy_from(const Connection& source) const;
  void wait_for_locks(int milliseconds) const;
  /// Whether closing may move the write-ahead log into the file. At first it may not.
  void tidy_on_close(bool is_allowed) const;

  StorageError damage(std::string_view what) const;
  const std::filesystem::path& file() const { return file_; }

 private:
  friend class Statement;
  struct Close {
    void operator()(sqlite3* handle) const;
  };

  void check(int code) const;

  std::filesystem::path file_;
  std::unique_ptr<sqlite3, Close> handle_;
};

class Statement {
 public:
  Statement(const Connection& connection, const char* sql);

  /// Rewinds it and binds the parameters in order. Bytes must stay alive until it has run.
  template <class... Parameters>
  Statement& with(const Parameters&... parameters) {
    rewind();
    int index = 0;
    (bind(++index, parameters), ...);
    return *this;
  }
  void rewind();

  /// Whether there is a row.
  bool step();
  std::int64_t integer(int column) const;
  double real(int column) const;
  /// Valid until the next step.
  std::string_view bytes(int column) const;

 private:
  struct Finalize {
    void operator()(sqlite3_stmt* handle) const;
  };

  void bind(int index, std::int64_t number);
  void bind(int index, double number);
  void bind(int index, std::string_view bytes);

  const Connection& connection_;
  std::unique_ptr<sqlite3_stmt, Finalize> handle_;
};

}  // namespace rung::detail
