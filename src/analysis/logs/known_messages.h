// The errors and warnings of other tools that Headroom can explain. They are in known_messages.yml.
#pragma once

#include "record/imported.h"

namespace headroom {

// These three are not in the file, since no wording tells them.
namespace message_id {
inline constexpr const char* failed = "failed";
inline constexpr const char* error = "error";
inline constexpr const char* no_result = "no-result";
}  // namespace message_id

// The file describes each field.
struct KnownMessage {
  std::string id;
  std::string tool;
  Texts phrases;
  Text cause;
  Text needs;
  bool is_fatal = false;
  Text finding;
  std::string severity;
  std::string message;
  std::string advice;
  std::string source;

  bool is_in(std::string_view line) const;
};

inline constexpr const char* tensorrt_tool = "TensorRT";

// Counts a line as one more message of this kind.
void note_message(const std::string& id, const std::string& text,
                  std::vector<LogMessage>& messages);

// A cause that comes earlier in the list explains a failure better.
const std::vector<KnownMessage>& known_messages();

}  // namespace headroom
