#include "app/kenning/vocabulary.h"

#include "base/embedded.h"

namespace headroom::kenning {
namespace {

[[noreturn]] void refuse_unsupported(const Node& node, const std::string& what) {
  throw MachineError(
      "{}: Headroom does not support Kenning's {}; `headroom list` shows what it has", node.where,
      what);
}

std::string host_in(const Node& protocol) {
  const Node* parameters = protocol.find_given("parameters");
  const Node* host = parameters != nullptr ? parameters->find_given("host") : nullptr;
  return host != nullptr ? host->text : "HOST";
}

}  // namespace

const Node& vocabulary(const char* key) {
  static const Node document = [] {
    const std::string path = "src/app/kenning/vocabulary.yml";
    return parse_document(embedded_file(path), path);
  }();
  const Node* entry = document.find(key);
  ensure(entry != nullptr, "a known part of Kenning's vocabulary");
  return *entry;
}

std::string short_type(const Node& type) {
  return std::string(trim(type.text.substr(type.text.rfind('.') + 1)));
}

void refuse_unsupported_blocks(const Node& scenario) {
  if (has_network_protocol(scenario)) {
    const Node& protocol = *scenario.find("protocol");
    throw MachineError(
        "{}: Headroom does not support Kenning's NetworkProtocol, and needs no server. Add "
        "`--target USER@{}` to measure there over ssh",
        protocol.where, host_in(protocol));
  }
  for (const Node& key : vocabulary("unsupported_keys").children) {
    const Node* block = scenario.find_given(key.text);
    if (block == nullptr) continue;
    const Node* type = block->find("type");
    refuse_unsupported(
        *block, type != nullptr ? fmt::format("{} ({})", key.text, short_type(*type)) : key.text);
  }
}

void refuse_unsupported_type(const std::string& kind, const Node& type) {
  const std::string name = short_type(type);
  if (contains(words(vocabulary("unsupported_types").text), name))
    refuse_unsupported(type, fmt::format("{} (in {})", name, kind));
}

bool has_network_protocol(const Node& scenario) {
  const Node* protocol = scenario.find("protocol");
  const Node* type = protocol != nullptr ? protocol->find("type") : nullptr;
  return type != nullptr && short_type(*type) == "NetworkProtocol";
}

Text record_key_of(const std::string& metric) {
  const Node* key =
      vocabulary("metrics").find(replace_all(replace_all(lower(metric), " ", "_"), "-", "_"));
  return key != nullptr ? key->text : Text();
}

}  // namespace headroom::kenning
