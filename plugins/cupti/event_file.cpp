#include "cupti/event_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

namespace headroom::plugin {
namespace {

// 160 MB, on the disk and later in Headroom's memory.
constexpr size_t max_events = 5'000'000;

}  // namespace

EventFile::EventFile(const std::string& folder)
    : fd_(open((folder + "/" + std::to_string(getpid()) + ".events").c_str(),
               O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644)) {
  if (fd_ < 0) throw std::system_error(errno, std::generic_category(), "cannot write to " + folder);
}

void EventFile::append(const HeadroomTraceEvent& event) {
  pending_.append(reinterpret_cast<const char*>(&event), sizeof event);
}

void EventFile::add(HeadroomTraceEvent event, std::string_view text) {
  const std::scoped_lock lock(mutex_);
  if (event.kind < HEADROOM_TRACE_PROBLEM && ++count_ > max_events) {
    if (count_ > max_events + 1) return;
    event = {HEADROOM_TRACE_PROBLEM};
    text = "Only the first 5 million kernels and calls were kept.";
  }
  const auto [known, is_new] = texts_.emplace(text, texts_.size());
  if (is_new) {
    append({HEADROOM_TRACE_TEXT, 0, static_cast<uint32_t>(text.size())});
    pending_ += text;
  }
  event.text = known->second;
  append(event);
}

void EventFile::flush() {
  const std::scoped_lock lock(mutex_);
  for (std::string_view rest = pending_; !rest.empty() && fd_ >= 0;) {
    const ssize_t written = write(fd_, rest.data(), rest.size());
    if (written > 0) rest.remove_prefix(written);
    // On a full disk the file then lacks its end, which the reader reports.
    if (written < 0 && errno != EINTR) close(std::exchange(fd_, -1));
  }
  pending_.clear();
}

}  // namespace headroom::plugin
