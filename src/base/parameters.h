// A block declares its parameters once. Validation, --set, help, the JSON Schema and the reference
// page all come from that declaration.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/document.h"
#include "base/json.h"

namespace headroom {

enum class ValueType {
  boolean,
  integer,
  number,
  text,
  location,  // The text is a path or URI to read from.
};

enum class Arity {
  one,
  list,  // A single value stands for a list of one.
  map,   // The keys may be any names.
};

// A plain ValueType stands for one value of that type.
struct ParameterType {
  ParameterType(ValueType element, Arity count = Arity::one) : type(element), arity(count) {}
  ValueType type;
  Arity arity;
};
inline ParameterType list_of(ValueType type) { return {type, Arity::list}; }
inline ParameterType map_of(ValueType type) { return {type, Arity::map}; }

struct Constraint {
  Texts choices = {};
  std::optional<double> min = {};
  std::optional<double> max = {};
  bool required = false;
};
inline Constraint one_of(Texts choices) { return {std::move(choices)}; }
inline Constraint at_least(double min) { return {.min = min}; }
inline Constraint between(double min, double max) { return {.min = min, .max = max}; }
inline Constraint mandatory() { return {.required = true}; }

// A declaration reads {"steps", integer, "How many steps.", 20, between(1, 999)}. The default and
// the constraint may each be left out.
struct ParameterSpec : ParameterType, Constraint {
  ParameterSpec(std::string key, ParameterType kind = ValueType::text, std::string text = {},
                Json usual = nullptr, Constraint constraint = {});
  ParameterSpec(std::string key, ParameterType kind, std::string text, Constraint constraint)
      : ParameterSpec(std::move(key), kind, std::move(text), nullptr, std::move(constraint)) {}

  std::string name;
  std::string help;
  Json default_value;
};

using ParameterSpecs = std::vector<ParameterSpec>;

ParameterSpecs operator+(ParameterSpecs first, const ParameterSpecs& second);
// Returns the declaration with this name, which must be among them.
ParameterSpec& spec_named(ParameterSpecs& specs, const std::string& name);

// Parameters hold a checked value for each parameter that a block's type declares, or null for one
// that is unset. The keys of the JSON are therefore the declared names, in any process. Using any
// other name is a bug, and throws an Error with ExitCode::bug.
class Parameters {
 public:
  Parameters() = default;
  explicit Parameters(Json values) : values_(std::move(values)) {}

  // Returns whether the block's type has this parameter, with or without a value.
  bool declares(const std::string& name) const { return values_.contains(name); }
  // Returns whether the parameter has a value.
  bool has(const std::string& name) const { return !value_of(name).is_null(); }
  // Returns the value of a parameter that is required, or has a default.
  template <typename T>
  T get(const std::string& name) const {
    return value_of(name).get<T>();
  }
  // Returns the parameter's value, or nothing if it is unset.
  template <typename T>
  std::optional<T> find(const std::string& name) const {
    if (!has(name)) return {};
    return get<T>(name);
  }
  // This is `find` for code that serves several types, of which only some have the parameter.
  template <typename T>
  std::optional<T> find_if_declared(const std::string& name) const {
    return declares(name) ? find<T>(name) : std::nullopt;
  }
  // Replaces the value without checking it. Null unsets the parameter.
  void set(const std::string& name, Json value);
  const Json& json() const { return values_; }

 private:
  const Json& value_of(const std::string& name) const;

  Json values_ = Json::object();
};

// Returns the checked value of one parameter, or throws an InputError that names the node's place.
Json read_value(const ParameterSpec& spec, const Node& node);

// Returns a value for each declaration, from `given` or from its default. `given` is a map or null,
// and any other key in it is an InputError. `owner` names the block in errors.
Parameters read_parameters(const ParameterSpecs& specs, const Node& given, std::string_view owner);

// Returns values for `specs`: those of `given` where it has them, and otherwise their defaults.
Parameters with_defaults_of(const ParameterSpecs& specs, const Parameters& given);

// Returns the type for help, as in "list of integer" or "cpu / cuda".
std::string describe_type(const ParameterSpec& spec);
// Returns a JSON Schema of the map that `read_parameters` takes.
Json parameters_schema(const ParameterSpecs& specs);

}  // namespace headroom
