#include "os/process/executable.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <string_view>
#include <vector>

#include "core/text/strings.hpp"
#include "os/files/files.hpp"
#include "rung/error.hpp"

namespace rung::detail {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void refuse_program(std::string_view name, const std::string& why) {
  throw InputError(fmt::format("the program '{}' {}", name, why));
}

bool is_plain_file(const fs::path& file) {
  std::error_code absent;
  return fs::is_regular_file(file, absent);
}

bool is_permitted(const fs::path& file, int mode) {
  return ::faccessat(AT_FDCWD, file.c_str(), mode, AT_EACCESS) == 0;
}

std::vector<fs::path> places_in_path(const std::string& name) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): rung never changes the environment.
  const char* variable = std::getenv("PATH");
  std::string_view rest = variable != nullptr ? variable : "/bin:/usr/bin";
  std::vector<fs::path> places;
  for (;;) {
    const std::string_view dir = rest.substr(0, rest.find(':'));
    places.push_back(fs::path(dir.empty() ? "." : dir) / name);
    if (dir.size() == rest.size()) {
      return places;
    }
    rest.remove_prefix(dir.size() + 1);
  }
}

/// The kernel says only "No such file or directory" or "Exec format error" of these.
void check_first_line(const fs::path& file) {
  constexpr std::size_t bytes_that_the_kernel_reads = 256;
  const std::string head = File(file, O_RDONLY).read_at(0, bytes_that_the_kernel_reads);
  if (head.starts_with("\xEF\xBB\xBF#!")) {
    refuse_program(file.native(), "has a byte order mark before its '#!'; save it without one");
  }
  if (!head.starts_with("#!")) {
    if (head.find('\0') == std::string::npos) {
      refuse_program(file.native(),
                     "has no '#!' line; start it with one such as '#!/bin/sh', or put its "
                     "interpreter before it in the command");
    }
    return;
  }
  const std::string line = head.substr(0, head.find('\n'));
  if (line.ends_with('\r')) {
    refuse_program(file.native(),
                   "has Windows line ends (CRLF), which break its '#!' line; save it with LF");
  }
  const std::size_t start = std::min(line.find_first_not_of(" \t", 2), line.size());
  const std::string interpreter = line.substr(start, line.find_first_of(" \t", start) - start);
  if (!is_plain_file(interpreter)) {
    refuse_program(file.native(),
                   fmt::format("names the interpreter '{}' in its '#!' line, which does not exist",
                               valid_utf8(interpreter)));
  }
}

}  // namespace

std::string find_executable(const std::string& name) {
  const bool is_path = name.find('/') != std::string::npos;
  fs::path forbidden;
  for (const fs::path& file : is_path ? std::vector<fs::path>{name} : places_in_path(name)) {
    if (!is_plain_file(file)) {
      continue;
    }
    if (is_permitted(file, X_OK)) {
      if (is_permitted(file, R_OK)) {
        check_first_line(file);
      }
      return file;
    }
    forbidden = forbidden.empty() ? file : forbidden;
  }
  if (!forbidden.empty()) {
    refuse_program(forbidden.native(),
                   "is not executable; use chmod +x, or put its interpreter before it in the "
                   "command");
  }
  if (std::error_code absent; is_path && fs::is_directory(name, absent)) {
    refuse_program(name, "is a directory");
  }
  std::string why = is_path ? "does not exist" : "is not in PATH";
  if (is_plain_file(name)) {
    why += fmt::format("; write './{}' for the one in the working directory", name);
  } else if (name.find(' ') != std::string::npos) {
    why += "; no shell splits a command, so give each argument by itself";
  }
  refuse_program(name, why);
}

}  // namespace rung::detail
