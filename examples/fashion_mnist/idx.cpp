#include "idx.hpp"

#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <limits>
#include <memory>
#include <string>
#include <system_error>
#include <utility>

#include "rung/error.hpp"

namespace fashion {
namespace {

constexpr std::uint8_t unsigned_byte_code = 0x08;

/// zlib passes a file that is not gzipped through as it is.
class Reader {
 public:
  explicit Reader(std::filesystem::path path)
      : path_(std::move(path)), file_(gzopen(path_.c_str(), "rb"), &gzclose) {
    if (!file_) {
      fail("cannot be opened: " + std::generic_category().message(errno));
    }
  }

  [[noreturn]] void fail(const std::string& problem) const {
    throw rung::InputError(path_.string() + " " + problem);
  }

  /// Fewer than `count` bytes only at the end of the file. It grows as data arrives, so a wrong
  /// size in a header cannot exhaust the memory.
  std::vector<std::uint8_t> read_up_to(std::size_t count) {
    constexpr std::size_t chunk = std::size_t{1} << 20U;
    std::vector<std::uint8_t> bytes;
    while (bytes.size() < count && gzeof(file_.get()) == 0) {
      const std::size_t held = bytes.size();
      bytes.resize(held + std::min(chunk, count - held));
      bytes.resize(held + gzfread(&bytes[held], 1, bytes.size() - held, file_.get()));
      check_stream();
    }
    return bytes;
  }

  std::vector<std::uint8_t> read(std::size_t count, const std::string& part) {
    std::vector<std::uint8_t> bytes = read_up_to(count);
    if (bytes.size() < count) {
      fail("is truncated: its " + part + " has " + std::to_string(bytes.size()) + " of " +
           std::to_string(count) + " bytes");
    }
    return bytes;
  }

 private:
  void check_stream() const {
    const int system_error = errno;
    int code = Z_OK;
    gzerror(file_.get(), &code);
    switch (code) {
      case Z_OK: return;
      case Z_BUF_ERROR: fail("is truncated: its gzip stream ends early");
      case Z_ERRNO: fail("cannot be read: " + std::generic_category().message(system_error));
      default: fail("is damaged: its gzip stream cannot be decoded");
    }
  }

  std::filesystem::path path_;
  std::unique_ptr<gzFile_s, int (*)(gzFile)> file_;
};

std::size_t big_endian(const std::vector<std::uint8_t>& bytes) {
  std::size_t number = 0;
  for (const std::uint8_t byte : bytes) {
    number = (number << 8U) | byte;
  }
  return number;
}

}  // namespace

IdxArray read_idx(const std::filesystem::path& path, int rank) {
  Reader reader(path);
  const std::vector<std::uint8_t> magic = reader.read(4, "header");
  if (magic[0] != 0 || magic[1] != 0 || magic[2] != unsigned_byte_code) {
    reader.fail("is not an IDX file of unsigned bytes");
  }
  if (std::cmp_not_equal(magic[3], rank)) {
    reader.fail("holds an array of rank " + std::to_string(magic[3]) + ", needs rank " +
                std::to_string(rank));
  }

  IdxArray array;
  std::size_t size = 1;
  for (int axis = 0; axis < rank; ++axis) {
    const std::size_t extent = big_endian(reader.read(4, "header"));
    if (extent != 0 && size > std::numeric_limits<std::size_t>::max() / extent) {
      reader.fail("is damaged: its header gives an impossible size");
    }
    array.shape.push_back(extent);
    size *= extent;
  }
  array.bytes = reader.read(size, "data");
  // Reading on to the end also makes zlib verify the checksum.
  if (!reader.read_up_to(1).empty()) {
    reader.fail("has more data than its header says");
  }
  return array;
}

}  // namespace fashion
