#include "analysis/logs/trtexec_messages.h"

#include <algorithm>

#include "analysis/logs/cells.h"
#include "analysis/logs/known_messages.h"
#include "base/text.h"

namespace headroom {
namespace {

// trtexec does not say which sizes were dynamic. A 1 is sound for the batch and for channels.
bool has_collapsed_size(std::string_view text) {
  std::vector<int64_t> sizes;
  for (const std::string& size : split(text.substr(text.rfind(' ') + 1), 'x'))
    sizes.push_back(parse_integer(size).value_or(0));
  if (sizes.size() < 2) return false;
  const bool has_channels_last = sizes.size() >= 4 && sizes.back() <= 4 && sizes[1] > 4;
  const bool has_channels_first =
      !has_channels_last && (sizes.size() >= 4 || (sizes.size() == 3 && sizes[2] >= 4000));
  return std::count(sizes.begin() + (has_channels_first ? 2 : 1),
                    sizes.end() - (has_channels_last ? 1 : 0), 1) > 0;
}

}  // namespace

void TrtexecMessages::note(const std::string& id, const std::string& text) {
  note_message(id, text, messages_);
}

void TrtexecMessages::read(char level, const std::string& text) {
  if (level == 'I' || level == 'V') return;
  has_passed_ |= contains(text, "PASSED TensorRT.trtexec");
  if (contains(text, "FAILED TensorRT.trtexec")) note(message_id::failed, text);
  if (text.starts_with("&&&&")) return;
  if (level == 'E' || level == 'F') {
    has_error_ = true;
    note(message_id::error, text);
  }
  for (const KnownMessage& known : known_messages()) {
    if (known.tool != tensorrt_tool || !known.is_in(text)) continue;
    if (known.id == "shape-defaulted" && !has_collapsed_size(text)) continue;
    has_error_ |= known.is_fatal;
    note(known.id, text);
  }
}

std::vector<LogMessage> TrtexecMessages::finish(bool has_timing, bool expects_result) {
  if (contains(messages_, message_id::failed, &LogMessage::id)) return messages_;
  if (has_error_ && !has_passed_ && !has_timing) {
    note(message_id::failed, "The log ends without a result.");
  } else if (expects_result) {
    note(message_id::no_result, has_passed_
                                    ? "It passed, but the log lacks its performance summary."
                                    : "The log ends before its performance summary.");
  }
  return messages_;
}

}  // namespace headroom
