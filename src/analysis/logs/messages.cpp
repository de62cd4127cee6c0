// The warnings and errors of any tool, pasted with or without the rest of its log.
#include "analysis/logs/known_messages.h"
#include "analysis/logs/readers.h"
#include "analysis/logs/trtexec_messages.h"
#include "base/text.h"

namespace headroom {
namespace {

// Programs print TensorRT's messages through loggers of their own. Its phrases are common words, so
// they count only in a line that shows where it is from. Returns 0 for any other line.
char tensorrt_level(const std::string& text) {
  const auto has_any = [&](std::initializer_list<const char*> marks) {
    return any_of(marks, [&](const char* mark) { return contains(text, mark); });
  };
  if (!has_any(
          {"[TRT]", "[TensorRT]", "TensorRT-LLM]", "tensorrt_execution_provider", "Error Code "}))
    return 0;
  if (has_any({"[E]", "[F]", "ERROR", "Error Code "})) return 'E';
  return has_any({"[W]", "WARNING"}) ? 'W' : 0;
}

}  // namespace

void read_messages(Log& log) {
  const bool has_trtexec = contains(log.parts, "trtexec", &Part::format);
  TrtexecMessages tensorrt;
  std::vector<LogMessage> messages;
  for (const Line& line : log.lines) {
    if (line.text.size() > mebibyte) continue;
    if (const char level = tensorrt_level(line.text); level != 0 && !has_trtexec)
      tensorrt.read(level, line.text);
    for (const KnownMessage& known : known_messages()) {
      if (known.tool != tensorrt_tool && known.is_in(line.text))
        note_message(known.id, line.text, messages);
    }
  }
  // A program that went on to time something has survived whatever it printed.
  const bool has_result = any_of(log.parts, [](const Part& part) {
    return part.record.timing || !part.record.llm.empty() || !part.streams.empty();
  });
  append(messages, tensorrt.finish(has_result, false));
  // An error that nobody knows says nothing unless it ended the run.
  if (any_of(messages, [](const LogMessage& one) { return one.id != message_id::error; }))
    log.begin("warnings and errors").messages = std::move(messages);
}

}  // namespace headroom
