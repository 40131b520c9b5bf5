#include "storage/sqlite/sqlite.hpp"

#include <fmt/core.h>
#include <sqlite3.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "os/files/files.hpp"

namespace rung::detail {
namespace {

std::string name_for(const std::filesystem::path& file, Connection::Access access) {
  const bool has_log = access == Connection::Access::ReadFrozenLog;
  if (!has_log && access != Connection::Access::ReadFrozen) {
    return file.string();
  }
  std::string uri = "file://";
  for (const char c : std::filesystem::absolute(file).string()) {
    switch (c) {
      case '%': uri += "%25"; break;
      case '?': uri += "%3F"; break;
      case '#': uri += "%23"; break;
      default: uri += c;
    }
  }
  return uri + (has_log ? "?vfs=unix-none" : "?immutable=1");
}

int flags_for(Connection::Access access) {
  switch (access) {
    case Connection::Access::Create: return SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE;
    case Connection::Access::Write: return SQLITE_OPEN_READWRITE;
    case Connection::Access::Read: return SQLITE_OPEN_READONLY;
    default: return SQLITE_OPEN_READONLY | SQLITE_OPEN_URI;
  }
}

bool is_disk_full(const std::filesystem::path& dir) {
  constexpr std::uintmax_t one_index_region = 32768;
  std::error_code unknown;
  return std::filesystem::space(dir, unknown).available < one_index_region;
}

}  // namespace

void Connection::Close::operator()(sqlite3* handle) const { sqlite3_close_v2(handle); }

Connection::Connection(std::filesystem::path file, Access access) : file_(std::move(file)) {
  const std::string name = name_for(file_, access);
  sqlite3* opened = nullptr;
  const int code =
      sqlite3_open_v2(name.c_str(), &opened, flags_for(access) | SQLITE_OPEN_NOMUTEX, nullptr);
  handle_.reset(opened);
  check(code);
  wait_for_locks(60'000);
  tidy_on_close(false);
  if (access == Access::ReadFrozenLog) {
    execute("PRAGMA locking_mode = EXCLUSIVE");
  }
}

void Connection::copy_from(const Connection& source) const {
  execute("PRAGMA synchronous = OFF");
  sqlite3_backup* const backup =
      sqlite3_backup_init(handle_.get(), "main", source.handle_.get(), "main");
  if (backup == nullptr) {
    check(sqlite3_errcode(handle_.get()));
    return;
  }
  const int copied = sqlite3_backup_step(backup, -1);
  check(sqlite3_backup_finish(backup));
  check(copied);
  execute("PRAGMA journal_mode = DELETE");
}

void Connection::check(int code) const {
  if (code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE) {
    return;
  }
  const std::string message = sqlite3_errmsg(handle_.get());
  if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB) {
    throw damage(message);
  }
  if (code == SQLITE_BUSY) {
    throw LockedError(
        fmt::format("could not use the store {}: another program keeps it locked; end that "
                    "program's transaction",
                    file_.string()));
  }
  const bool is_from_system = code == SQLITE_IOERR || code == SQLITE_CANTOPEN;
  // SQLite does not always keep the cause, for example when it cannot grow its shared index.
  if (code == SQLITE_FULL || (is_from_system && is_disk_full(file_.parent_path()))) {
    throw storage_error("write", file_, {ENOSPC, std::generic_category()});
  }
  if (const int cause = sqlite3_system_errno(handle_.get()); is_from_system && cause != 0) {
    throw storage_error("use the store", file_, {cause, std::generic_category()});
  }
  throw StorageError(fmt::format("could not use the store {}: {}", file_.string(), message));
}

StorageError Connection::damage(std::string_view what) const {
  return StorageError(fmt::format("the store {} is damaged: {}", file_.string(), what));
}

void Connection::execute(const std::string& sql) const {
  check(sqlite3_exec(handle_.get(), sql.c_str(), nullptr, nullptr, nullptr));
}

void Connection::attempt(const char* sql) const noexcept {
  sqlite3_exec(handle_.get(), sql, nullptr, nullptr, nullptr);
}

std::int64_t Connection::integer_of(const char* query) const {
  Statement statement(*this, query);
  return statement.step() ? statement.integer(0) : 0;
}

void Connection::wait_for_locks(int milliseconds) const {
  sqlite3_busy_timeout(handle_.get(), milliseconds);
}

void Connection::tidy_on_close(bool is_allowed) const {
  sqlite3_db_config(handle_.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, is_allowed ? 0 : 1, nullptr);
}

void Statement::Finalize::operator()(sqlite3_stmt* handle) const { sqlite3_finalize(handle); }

Statement::Statement(const Connection& connection, const char* sql) : connection_(connection) {
  sqlite3_stmt* prepared = nullptr;
  connection.check(sqlite3_prepare_v2(connection.handle_.get(), sql, -1, &prepared, nullptr));
  handle_.reset(prepared);
}

void Statement::rewind() { sqlite3_reset(handle_.get()); }

void Statement::bind(int index, std::int64_t number) {
  connection_.check(sqlite3_bind_int64(handle_.get(), index, number));
}

void Statement::bind(int index, double number) {
  connection_.check(sqlite3_bind_double(handle_.get(), index, number));
}

void Statement::bind(int index, std::string_view bytes) {
  const char* data = bytes.empty() ? "" : bytes.data();
  connection_.check(sqlite3_bind_blob64(handle_.get(), index, data, bytes.size(), SQLITE_STATIC));
}

bool Statement::step() {
  const int code = sqlite3_step(handle_.get());
  connection_.check(code);
  return code == SQLITE_ROW;
}

std::int64_t Statement::integer(int column) const {
  return sqlite3_column_int64(handle_.get(), column);
}

double Statement::real(int column) const { return sqlite3_column_double(handle_.get(), column); }

std::string_view Statement::bytes(int column) const {
  const auto* data = static_cast<const char*>(sqlite3_column_blob(handle_.get(), column));
  return {data, static_cast<std::size_t>(sqlite3_column_bytes(handle_.get(), column))};
}

}  // namespace rung::detail
