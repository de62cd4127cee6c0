#include "base/parameters.h"

#include "base/text.h"

namespace headroom {
namespace {

std::string type_name(ValueType type) {
  switch (type) {
    case ValueType::boolean: return "boolean";
    case ValueType::integer: return "integer";
    case ValueType::number: return "number";
    case ValueType::location: return "path or URI";
    case ValueType::text: break;
  }
  return "text";
}

Json read_boolean(const ParameterSpec& spec, const Node& node) {
  const std::string word = lower(trim(node.text));
  if (word == "true" || word == "yes" || word == "on" || word == "1") return true;
  if (word == "false" || word == "no" || word == "off" || word == "0") return false;
  node.fail("{} must be true or false, not '{}'", spec.name, node.text);
}

Json read_number(const ParameterSpec& spec, const Node& node) {
  const auto number = parse_number(node.text);
  const auto integer = parse_integer(node.text);
  if (spec.type == ValueType::integer && !integer) {
    node.fail("{} must be a whole number, not '{}'", spec.name, node.text);
  }
  if (!number) node.fail("{} must be a number such as 0.5, not '{}'", spec.name, node.text);
  if (spec.min && *number < *spec.min) {
    node.fail("{} must be at least {}, not {}", spec.name, *spec.min, node.text);
  }
  if (spec.max && *number > *spec.max) {
    node.fail("{} must be at most {}, not {}", spec.name, *spec.max, node.text);
  }
  return spec.type == ValueType::integer ? Json(*integer) : Json(*number);
}

Json read_scalar(const ParameterSpec& spec, const Node& node) {
  if (node.kind != Node::Kind::scalar) node.fail("{} takes: {}", spec.name, describe_type(spec));
  if (spec.type == ValueType::boolean) return read_boolean(spec, node);
  if (spec.type == ValueType::integer || spec.type == ValueType::number) {
    return read_number(spec, node);
  }
  if (spec.type == ValueType::location && node.text.empty()) node.fail("{} is empty", spec.name);
  if (spec.choices.empty()) return node.text;
  for (const std::string& choice : spec.choices) {
    if (lower(choice) == lower(trim(node.text))) return choice;
  }
  node.fail("{} cannot be '{}'; it is one of {}", spec.name, node.text, join(spec.choices));
}

Json scalar_schema(const ParameterSpec& spec) {
  if (!spec.choices.empty()) return {{"enum", spec.choices}};
  // Text takes whatever was typed, so YAML's `name: 1.10` and `to_html: true` are valid.
  if (spec.type == ValueType::text) return {{"type", {"string", "number", "boolean"}}};
  Json schema = {{"type", spec.type == ValueType::location ? "string" : type_name(spec.type)}};
  if (spec.min) schema["minimum"] = *spec.min;
  if (spec.max) schema["maximum"] = *spec.max;
  return schema;
}

Json value_schema(const ParameterSpec& spec) {
  const Json scalar = scalar_schema(spec);
  Json forms = Json::array();
  if (spec.arity == Arity::map) {
    Json entry = scalar;
    if (spec.type == ValueType::text) entry["type"].push_back("array");
    forms.push_back({{"type", "object"}, {"additionalProperties", entry}});
  } else {
    forms.push_back(scalar);
  }
  if (spec.arity == Arity::list) forms.push_back({{"type", "array"}, {"items", scalar}});
  if (!spec.required) forms.push_back({{"type", "null"}});
  return {{"description", spec.help}, {"default", spec.default_value}, {"anyOf", forms}};
}

}  // namespace

const Json& Parameters::value_of(const std::string& name) const {
  const auto found = values_.find(name);
  // The message is made only on failure, since tasks read parameters for every sample.
  if (found == values_.end()) ensure(false, fmt::format("a declared parameter, not '{}'", name));
  return *found;
}

void Parameters::set(const std::string& name, Json value) {
  value_of(name);
  values_[name] = std::move(value);
}

ParameterSpec::ParameterSpec(std::string key, ParameterType kind, std::string text, Json usual,
                             Constraint constraint)
    : ParameterType(kind),
      Constraint(std::move(constraint)),
      name(std::move(key)),
      help(std::move(text)),
      default_value(std::move(usual)) {}

ParameterSpecs operator+(ParameterSpecs first, const ParameterSpecs& second) {
  append(first, second);
  return first;
}

ParameterSpec& spec_named(ParameterSpecs& specs, const std::string& name) {
  auto* found = find_in(specs, name, &ParameterSpec::name);
  ensure(found != nullptr, "a declaration of the parameter " + name);
  return *found;
}

Json read_value(const ParameterSpec& spec, const Node& node) {
  if (spec.arity == Arity::one) return read_scalar(spec, node);
  if (spec.arity == Arity::map) {
    if (node.kind != Node::Kind::map) node.fail("{} takes: {}", spec.name, describe_type(spec));
    Json map = Json::object();
    for (const Node& child : node.children) {
      // A list, such as a shape, is as good as its items with commas between them.
      const bool joins = child.kind == Node::Kind::list && spec.type == ValueType::text;
      map[child.key] =
          joins ? Json(join(collect(child.children, &Node::text), ",")) : read_scalar(spec, child);
    }
    return map;
  }
  Json list = Json::array();
  if (node.kind == Node::Kind::list) {
    for (const Node& child : node.children) list.push_back(read_scalar(spec, child));
  } else {
    list.push_back(read_scalar(spec, node));
  }
  return list.empty() ? spec.default_value : list;
}

Parameters read_parameters(const ParameterSpecs& specs, const Node& given, std::string_view owner) {
  given.expect_keys(collect(specs, &ParameterSpec::name), owner);

  Json values = Json::object();
  for (const ParameterSpec& spec : specs) {
    const Node* node = given.find_given(spec.name);
    if (node == nullptr && spec.required) given.fail("{} needs '{}'", owner, spec.name);
    values[spec.name] = node != nullptr ? read_value(spec, *node) : spec.default_value;
  }
  return Parameters(std::move(values));
}

Parameters with_defaults_of(const ParameterSpecs& specs, const Parameters& given) {
  Json values = Json::object();
  for (const ParameterSpec& spec : specs)
    values[spec.name] = given.find_if_declared<Json>(spec.name).value_or(spec.default_value);
  return Parameters(values);
}

std::string describe_type(const ParameterSpec& spec) {
  std::string value = spec.choices.empty() ? type_name(spec.type) : join(spec.choices, " / ");
  if (spec.arity == Arity::list) return "list of " + value;
  if (spec.arity == Arity::map) return "map of " + value;
  return value;
}

Json parameters_schema(const ParameterSpecs& specs) {
  Json schema = {{"type", {"object", "null"}},
                 {"additionalProperties", false},
                 {"properties", Json::object()},
                 {"required", Json::array()}};
  for (const ParameterSpec& spec : specs) {
    schema["properties"][spec.name] = value_schema(spec);
    if (spec.required) schema["required"].push_back(spec.name);
  }
  return schema;
}

}  // namespace headroom
