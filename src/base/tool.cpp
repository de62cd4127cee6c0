#include "base/tool.h"

#include <fcntl.h>

#include <thread>

#include "base/clock.h"
#include "base/interrupt.h"
#include "base/mapping.h"
#include "base/sudo.h"
#include "base/text.h"

namespace headroom {
namespace {

constexpr size_t shown_lines = 8;
constexpr size_t searched_bytes = 65536;

// The frames of a Python or C++ stack trace say where, and the lines around them what.
bool is_frame(const std::string& line, const std::string& before) {
  const std::string_view text = trim(line);
  return text.starts_with("File \"") || text.starts_with("Traceback (") ||
         text.starts_with("frame #") || text.find_first_not_of("^~") == std::string_view::npos ||
         (trim(before).starts_with("File \"") && line.starts_with("    "));
}

}  // namespace

ChildExit run_tool(const Command& command, const fs::path& log, std::string_view activity,
                   Progress& progress) {
  make_folders(log.parent_path());
  const FileDescriptor output = open_file(log, O_WRONLY | O_CREAT | O_APPEND);
  const FileDescriptor nothing = open_file("/dev/null", O_RDONLY);
  // Headroom's own processes keep root's rights under sudo. Other programs get the user's.
  const bool is_own = command.arguments.at(0) == own_executable();
  ChildProcess child(is_own ? command.arguments : as_sudo_user(command.arguments),
                     {nothing.get(), output.get(), output.get()}, command.environment);
  const int64_t start_ns = now_ns();
  while (!child.poll()) {
    throw_if_interrupted();
    progress.update(fmt::format("{}, {:.0f} s", activity, to_seconds(now_ns() - start_ns)), {});
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  // The terminal's Ctrl-C reaches the tool too, whose failure is then no news.
  throw_if_interrupted();
  return child.wait();
}

std::string show_log_end(const fs::path& log, Progress& progress) {
  const Mapping file = Mapping::read_only(log);
  const std::string_view text = file.view();
  Texts useful;
  std::string before;
  for (const std::string& line :
       split(text.substr(text.size() - std::min(text.size(), searched_bytes)), '\n')) {
    if (!is_frame(line, std::exchange(before, line))) useful.push_back(line.substr(0, 300));
  }
  for (size_t i = useful.size() - std::min(useful.size(), shown_lines); i < useful.size(); ++i)
    progress.note("  | " + useful[i]);
  return "; the full log is " + log.string();
}

}  // namespace headroom
