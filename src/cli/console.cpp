#include "cli/console.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "base/clock.h"
#include "base/environment.h"
#include "base/files.h"
#include "base/secrets.h"
#include "base/text.h"

namespace headroom {
namespace {

void show(const std::string& text) { std::fputs(text.c_str(), stderr); }

size_t terminal_columns() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

Console::Console()
    : is_terminal_(isatty(STDERR_FILENO) != 0 && environment("TERM") != "dumb"),
      last_shown_ns_(now_ns()) {}

Console::~Console() { clear(); }

void Console::update(std::string_view activity, std::optional<double> fraction) {
  if (now_ns() - last_shown_ns_ < to_ns(is_terminal_ ? 0.08 : 5)) return;
  last_shown_ns_ = now_ns();
  std::string line = one_line(redact(activity));
  if (fraction) {
    constexpr size_t bar_width = 24;
    const double done = std::clamp(*fraction, 0.0, 1.0);
    const std::string filled(static_cast<size_t>(done * bar_width), '#');
    line = fmt::format("[{:.<{}}] {:3.0f}% {}", filled, bar_width, 100 * done, line);
  }
  show(is_terminal_ ? "\r\x1b[K" + line.substr(0, terminal_columns() - 1) : line + '\n');
  bar_shown_ = is_terminal_;
}

void Console::note(std::string_view message) {
  clear();
  show(one_line(redact(message)) + '\n');
}

void Console::print(std::string_view text) {
  clear();
  if (!has_output_) return show(std::string(text));
  try {
    write_all(STDOUT_FILENO, "standard output", text);
  } catch (const Error&) {
    if (errno != EPIPE) throw;  // A reader such as `head` has seen enough.
  }
}

void Console::clear() {
  if (std::exchange(bar_shown_, false)) show("\r\x1b[K");
}

}  // namespace headroom
