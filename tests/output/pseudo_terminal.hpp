#pragma once

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>
#include <vector>

namespace rung::test {

/// A real pseudo-terminal, and a model of the screen behind it for ASCII text. A control sequence
/// that the model does not know fails the test.
class PseudoTerminal {
 public:
  PseudoTerminal(unsigned short columns, unsigned short rows)
      : master_(posix_openpt(O_RDWR | O_NOCTTY)) {
    std::array<char, 64> name{};
    EXPECT_EQ(unlockpt(master_), 0);
    EXPECT_EQ(ptsname_r(master_, name.data(), name.size()), 0);
    stream_ = fdopen(open(name.data(), O_WRONLY | O_NOCTTY), "w");
    resize(columns, rows);
  }
  PseudoTerminal(const PseudoTerminal&) = delete;
  PseudoTerminal& operator=(const PseudoTerminal&) = delete;
  ~PseudoTerminal() {
    std::fclose(stream_);
    close(master_);
  }

  std::FILE* stream() const { return stream_; }

  /// As most terminals do, it breaks the lines below the cursor that no longer fit.
  void resize(unsigned short columns, unsigned short rows) {
    drain();
    size_ = {.ws_row = rows, .ws_col = columns, .ws_xpixel = 0, .ws_ypixel = 0};
    EXPECT_EQ(ioctl(master_, TIOCSWINSZ, &size_), 0);
    for (std::size_t row = row_; row < lines_.size(); ++row) {
      if (lines_[row].size() > columns) {
        lines_.insert(lines_.begin() + static_cast<std::ptrdiff_t>(row) + 1,
                      lines_[row].substr(columns));
        lines_[row].resize(columns);
      }
    }
  }

  /// The history and the screen.
  std::vector<std::string> lines() {
    drain();
    return lines_;
  }

  /// Every byte so far.
  std::string bytes() {
    drain();
    return bytes_;
  }

 private:
  /// The kernel passes bytes on in its own time, so this reads up to a mark of its own.
  void drain() {
    std::fputc('\0', stream_);
    std::fflush(stream_);
    std::string fresh;
    for (char byte = 0; read(master_, &byte, 1) == 1 && byte != '\0';) {
      fresh += byte;
    }
    bytes_ += fresh;
    for (std::string_view rest = fresh; !rest.empty();) {
      const std::size_t length = rest.starts_with("\x1b[") ? rest.find_first_of("AJKhlm") + 1 : 1;
      ASSERT_GT(length, 0);
      if (length > 1) {
        obey(std::string(rest.substr(2, length - 2)));
      } else {
        put(rest.front());
      }
      rest.remove_prefix(length);
    }
  }

  void obey(const std::string& sequence) {
    if (sequence == "J" || sequence == "K") {
      lines_[row_].resize(std::min(lines_[row_].size(), column_));
      lines_.resize(sequence == "J" ? row_ + 1 : lines_.size());
    } else if (sequence == "?7l" || sequence == "?7h") {
      wraps_ = sequence == "?7h";
    } else if (sequence.ends_with('A')) {
      // The cursor cannot go back into the history.
      ASSERT_LT(std::stoul(sequence), std::min<std::size_t>(size_.ws_row, row_ + 1));
      row_ -= std::stoul(sequence);
    } else {
      EXPECT_TRUE(sequence.ends_with('m')) << sequence;
    }
  }

  void put(char byte) {
    if (byte == '\r') {
      column_ = 0;
    } else if (byte == '\n') {
      lines_.resize(std::max(lines_.size(), ++row_ + 1));
    } else {
      EXPECT_GE(static_cast<unsigned char>(byte), ' ');
      if (column_ >= size_.ws_col) {
        EXPECT_TRUE(wraps_) << "too wide: " << lines_[row_];
        put('\r');
        put('\n');
      }
      lines_[row_].resize(std::max(lines_[row_].size(), column_ + 1), ' ');
      lines_[row_][column_++] = byte;
    }
  }

  int master_;
  std::FILE* stream_ = nullptr;
  winsize size_ = {};
  std::string bytes_;
  std::vector<std::string> lines_ = {""};
  std::size_t row_ = 0;
  std::size_t column_ = 0;
  bool wraps_ = true;
};

}  // namespace rung::test
