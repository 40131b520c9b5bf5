#include "rl/policy/gif_file.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <fstream>
#include <system_error>
#include <utility>

#include "rl/base/new_file.hpp"
#include "rung/error.hpp"

namespace rung::rl::detail {
namespace {

/// rung's GIFs begin alike but for their size: with no global palette, unusual flags for it, and
/// then the extension for looping.
bool may_be_replaced(const std::filesystem::path& file, const std::string& gif) {
  std::error_code cause;
  if (!std::filesystem::is_regular_file(file, cause)) {
    return std::filesystem::symlink_status(file, cause).type() ==
           std::filesystem::file_type::not_found;
  }
  constexpr std::size_t size_ends = 10;
  std::string start(25, '\0');
  std::ifstream(file, std::ios::binary).seekg(size_ends).read(start.data(), std::ssize(start));
  return std::filesystem::file_size(file, cause) == 0 ||
         start == gif.substr(size_ends, start.size());
}

}  // namespace

GifFile::GifFile(std::filesystem::path file) : file_(std::move(file)) {
  try {
    partial_ = make_new_file(file_.native() + ".part");
  } catch (const std::system_error& error) {
    throw InputError(complaint(error.code().message()));
  }
}

GifFile::~GifFile() {
  if (!partial_.empty()) {
    ::unlink(partial_.c_str());
  }
}

void GifFile::write(const std::string& gif) {
  if (!may_be_replaced(file_, gif)) {
    throw InputError(complaint("it is there and is no GIF of rung's; remove it, or name another"));
  }
  std::ofstream out(partial_, std::ios::binary);
  out << gif;
  out.close();
  if (!out || std::rename(partial_.c_str(), file_.c_str()) != 0) {
    throw Error(complaint(std::generic_category().message(errno)));
  }
  partial_.clear();
}

std::string GifFile::complaint(const std::string& cause) const {
  return fmt::format("cannot write '{}': {}", file_.string(), cause);
}

}  // namespace rung::rl::detail
