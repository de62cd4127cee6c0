#include "analysis/logs/known_messages.h"

#include "base/document.h"
#include "base/embedded.h"
#include "base/parameters.h"
#include "base/text.h"

namespace headroom {

bool KnownMessage::is_in(std::string_view line) const {
  return any_of(phrases, [&](const std::string& phrase) { return contains(line, phrase); });
}

void note_message(const std::string& id, const std::string& text,
                  std::vector<LogMessage>& messages) {
  if (auto* earlier = find_in(messages, id, &LogMessage::id)) {
    ++earlier->count;
  } else {
    messages.push_back({id, text.substr(0, 400)});
  }
}

const std::vector<KnownMessage>& known_messages() {
  static const std::vector<KnownMessage> messages = [] {
    const std::string path = "src/analysis/logs/known_messages.yml";
    const ParameterSpecs keys = {{"phrases", list_of(ValueType::text), "", mandatory()},
                                 {"tool", ValueType::text, "", tensorrt_tool},
                                 {"source", ValueType::text, "", ""},
                                 {"cause"},
                                 {"needs"},
                                 {"fatal", ValueType::boolean, "", false},
                                 {"finding"},
                                 {"severity", ValueType::text, "", "warning"},
                                 {"message", ValueType::text, "", ""},
                                 {"advice", ValueType::text, "", mandatory()}};
    std::vector<KnownMessage> read;
    const Node document = parse_document(embedded_file(path), path);
    for (const Node& entry : document.children) {
      const Parameters values = read_parameters(keys, entry, entry.key);
      read.push_back({entry.key, values.get<std::string>("tool"), values.get<Texts>("phrases"),
                      values.find<std::string>("cause"), values.find<std::string>("needs"),
                      values.get<bool>("fatal"), values.find<std::string>("finding"),
                      values.get<std::string>("severity"), values.get<std::string>("message"),
                      values.get<std::string>("advice"), values.get<std::string>("source")});
    }
    return read;
  }();
  return messages;
}

}  // namespace headroom
