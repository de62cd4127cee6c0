#include "flow/ros/parameter_server.h"

#include <set>

#include "base/text.h"

namespace headroom::ros {
namespace {

constexpr size_t max_parameters = 10'000;

// As in rcl_interfaces/ParameterType.
enum ParameterType : uint8_t { not_set = 0, boolean_type = 1, integer_type = 2, text_type = 4 };

uint8_t type_number(const std::optional<CameraControl>& control) {
  return !control ? not_set : control->is_boolean ? boolean_type : integer_type;
}

using Changes = std::vector<std::pair<std::string, Text>>;

// A value has a field for each type, and says which one counts.
Changes read_changes(Reader& in) {
  Changes changes(in.count(max_parameters));
  for (auto& [name, value] : changes) {
    name = in.text();
    const auto type = in.get<uint8_t>();
    const bool flag = in.flag();
    const auto integer = in.get<int64_t>();
    in.get<double>();
    const std::string text = in.text();
    in.sequence<uint8_t>();
    in.sequence<uint8_t>();
    in.sequence<int64_t>();
    in.sequence<double>();
    in.texts(max_parameters);
    if (type == boolean_type) value = flag ? "true" : "false";
    if (type == integer_type) value = std::to_string(integer);
    if (type == text_type) value = text;
  }
  return changes;
}

void write_verdict(Writer& out, const Text& refusal) {
  out.put(!refusal);
  out.text(refusal.value_or(""));
}

std::vector<std::optional<CameraControl>> read_named(const ControlAccess& controls, Reader& in) {
  const std::vector<CameraControl> all = controls.list();
  std::vector<std::optional<CameraControl>> named;
  for (const std::string& name : in.texts(max_parameters)) {
    const auto* found = find_in(all, name, &CameraControl::name);
    named.push_back(found != nullptr ? std::optional(*found) : std::nullopt);
  }
  return named;
}

void list_parameters(const ControlAccess& controls, Reader& in, Writer& out) {
  const Texts wanted = in.texts(max_parameters);
  // Every name has two parts, so only a depth of one from the root leaves any out.
  const bool is_too_shallow = in.get<uint64_t>() == 1 && wanted.empty();
  std::set<std::string> names;
  std::set<std::string> prefixes;
  for (const CameraControl& control : controls.list()) {
    const std::string prefix = control.name.substr(0, control.name.rfind('.'));
    const auto fits = [&](const std::string& one) { return one == prefix || one == control.name; };
    if (is_too_shallow || (!wanted.empty() && none_of(wanted, fits))) continue;
    names.insert(control.name);
    prefixes.insert(prefix);
  }
  for (const auto* texts : {&names, &prefixes}) {
    out.count(texts->size());
    for (const std::string& text : *texts) out.text(text);
  }
}

void get_parameters(const ControlAccess& controls, Reader& in, Writer& out) {
  const auto named = read_named(controls, in);
  out.count(named.size());
  for (const auto& control : named) {
    const uint8_t type = type_number(control);
    out.put(type);
    out.put(type == boolean_type && control->value != 0);
    out.put<int64_t>(type == integer_type ? control->value : 0);
    out.put(0.0);
    out.text("");
    for (int array = 0; array < 5; ++array) out.count(0);
  }
}

void get_parameter_types(const ControlAccess& controls, Reader& in, Writer& out) {
  const auto named = read_named(controls, in);
  out.count(named.size());
  for (const auto& control : named) out.put(type_number(control));
}

void describe_parameters(const ControlAccess& controls, Reader& in, Writer& out) {
  const auto named = read_named(controls, in);
  out.count(named.size());
  for (const auto& found : named) {
    const CameraControl control = found.value_or(CameraControl());
    Texts choices;
    for (const auto& [value, name] : control.choices)
      choices.push_back(fmt::format("{}: {}", value, name));
    out.text(control.name);
    out.put(type_number(found));
    out.text(found ? "A control of the camera." : "");
    out.text(join(choices));
    out.put(!control.is_writable);
    out.put(false);
    out.count(0);
    const bool has_range = type_number(found) == integer_type;
    out.count(has_range ? 1 : 0);
    for (const int64_t number : {control.min, control.max, control.step}) {
      if (has_range) out.put(number);
    }
  }
}

// Returns why the value was refused, or nothing if it was set.
Text try_to_set(const ControlAccess& controls, const std::string& name, const Text& value) {
  if (!value) return name + " takes an integer, a boolean or a menu's entry";
  try {
    controls.set(name, *value);
  } catch (const Error& error) {
    return error.what();
  }
  return {};
}

void set_each(const ControlAccess& controls, Reader& in, Writer& out) {
  const Changes changes = read_changes(in);
  out.count(changes.size());
  for (const auto& [name, value] : changes) write_verdict(out, try_to_set(controls, name, value));
}

// A camera takes one at a time, so those before a refusal are undone.
void set_all(const ControlAccess& controls, Reader& in, Writer& out) {
  const std::vector<CameraControl> before = controls.list();
  std::vector<CameraControl> undo;
  Text refusal;
  for (const auto& [name, value] : read_changes(in)) {
    refusal = try_to_set(controls, name, value);
    if (refusal) break;
    const auto* was = find_in(before, name, &CameraControl::name);
    if (was != nullptr) undo.insert(undo.begin(), *was);
  }
  for (const CameraControl& control : undo) {
    if (refusal) try_to_set(controls, control.name, std::to_string(control.value));
  }
  write_verdict(out, refusal);
}

}  // namespace

std::list<Server> serve_parameters(Node& node, const ControlAccess& controls,
                                   const Server::Complain& complain) {
  std::list<Server> servers;
  for (const auto& [name, type, answer] :
       {std::tuple("list_parameters", "ListParameters", &list_parameters),
        {"get_parameters", "GetParameters", &get_parameters},
        {"get_parameter_types", "GetParameterTypes", &get_parameter_types},
        {"describe_parameters", "DescribeParameters", &describe_parameters},
        {"set_parameters", "SetParameters", &set_each},
        {"set_parameters_atomically", "SetParametersAtomically", &set_all}}) {
    servers.emplace_back(node, fmt::format("~/{}", name),
                         fmt::format("rcl_interfaces/srv/{}", type),
                         std::bind_front(answer, controls), complain);
  }
  return servers;
}

}  // namespace headroom::ros
