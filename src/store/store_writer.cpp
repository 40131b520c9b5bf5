#include "store/store_writer.hpp"

#include "store/cbor.hpp"
#include "store/row.hpp"
#include "store/store_reader.hpp"
#include "text/crc32c.hpp"

namespace rung::detail {
namespace {

constexpr const char* schema = R"(
  DROP TABLE IF EXISTS experiment;
  DROP TABLE IF EXISTS events;
  DROP TABLE IF EXISTS method_states;
  CREATE TABLE experiment(definition BLOB NOT NULL, checksum INTEGER NOT NULL);
  CREATE TABLE events(
    seq INTEGER PRIMARY KEY, time REAL NOT NULL, kind INTEGER NOT NULL, trial INTEGER NOT NULL,
    previous INTEGER NOT NULL, step INTEGER NOT NULL, payload BLOB NOT NULL,
    checksum INTEGER NOT NULL);
  CREATE TABLE method_states(
    method TEXT PRIMARY KEY, seq INTEGER NOT NULL, state BLOB NOT NULL, checksum INTEGER NOT NULL);
)";

std::filesystem::path made(const std::filesystem::path& dir) {
  make_directories(dir);
  return dir;
}

template <class Work>
void in_transaction(const Connection& store, Work work) {
  store.execute("BEGIN IMMEDIATE");
  try {
    work();
    store.execute("COMMIT");
  } catch (...) {
    store.attempt("ROLLBACK");
    throw;
  }
}

}  // namespace

StoreWriter::StoreWriter(const std::filesystem::path& dir)
    : dir_(dir),
      lock_(made(dir)),
      connection_(dir / store_file_name, Connection::Access::Create),
      stored_(read_definition(connection_)) {
  if (stored_ && !has_work(connection_)) {
    stored_.reset();
  }
}

StoreWriter::~StoreWriter() {
  if (insert_) {
    insert_.reset();
    // One plain file can be copied, and read in a read-only place. A reader prevents the change.
    connection_.wait_for_locks(0);
    connection_.attempt("PRAGMA journal_mode = DELETE");
  }
}

void StoreWriter::begin(const Definition& definition) {
  connection_.tidy_on_close(true);
  connection_.execute("PRAGMA synchronous = FULL");
  // A write-ahead log needs memory that all users of the file share.
  connection_.execute(is_on_network(dir_) ? "PRAGMA journal_mode = DELETE"
                                          : "PRAGMA journal_mode = WAL");
  if (!stored_) {
    create(definition);
  }
  insert_.emplace(connection_, "INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?)");
}

void StoreWriter::create(const Definition& definition) {
  std::string bytes;
  CborWriter(bytes).value(definition.to_value());
  in_transaction(connection_, [&] {
    connection_.execute(schema);
    connection_.execute("PRAGMA application_id = " + std::to_string(store_application_id));
    connection_.execute("PRAGMA user_version = " + std::to_string(store_format_version));
    Statement(connection_, "INSERT INTO experiment VALUES (?, ?)")
        .with(bytes, std::int64_t{crc32c(bytes)})
        .step();
  });
  sync_path(dir_.parent_path());
}

void StoreWriter::commit(const Batch& batch) {
  if (!insert_) {
    throw Error("the store was written before it was begun");
  }
  Statement& insert = *insert_;
  in_transaction(connection_, [&] {
    for (const Event& event : batch.events) {
      const Row row = encode(event, buffer_);
      insert
          .with(row.seq, row.time, row.kind, row.trial, row.previous, row.step, row.payload,
                std::int64_t{checksum(row)})
          .step();
    }
    write_state("scheduler", batch.states.scheduler);
    write_state("searcher", batch.states.searcher);
  });
}

void StoreWriter::write_state(const std::string& method, const std::optional<MethodState>& state) {
  if (state) {
    Statement(connection_, "REPLACE INTO method_states VALUES (CAST(? AS TEXT), ?, ?, ?)")
        .with(method, state->seq, state->bytes, std::int64_t{crc32c(state->bytes)})
        .step();
  }
}

}  // namespace rung::detail
