// Maps plain structs to JSON by naming their fields once. An empty optional is null, and a key that
// is missing leaves the field's default, so that data from before a field was added still opens.
#pragma once

#include <optional>
#include <vector>

#include "base/json.h"

namespace headroom::fields {

template <typename T>
Json encode(const T& value) {
  return value;
}

template <typename T>
Json encode(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

template <typename T>
void decode(const Json& object, const char* key, T& field) {
  if (const auto found = object.find(key); found != object.end() && !found->is_null()) {
    field = found->template get<T>();
  }
}

template <typename T>
void decode(const Json& object, const char* key, std::optional<T>& field) {
  if (const auto found = object.find(key); found != object.end() && !found->is_null()) {
    field = found->template get<T>();
  }
}

}  // namespace headroom::fields

#define HEADROOM_ENCODE_FIELD(name) json[#name] = ::headroom::fields::encode(value.name);
#define HEADROOM_DECODE_FIELD(name) ::headroom::fields::decode(json, #name, value.name);

// NOLINTBEGIN(bugprone-macro-parentheses): a type cannot stand in parentheses.
#define HEADROOM_JSON(Type)                    \
  struct Type;                                 \
  void to_json(Json& json, const Type& value); \
  void from_json(const Json& json, Type& value);
#define HEADROOM_ENCODE(...) \
  NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(HEADROOM_ENCODE_FIELD, __VA_ARGS__))
#define HEADROOM_DECODE(...)             \
  json.get_ref<const Json::object_t&>(); \
  NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(HEADROOM_DECODE_FIELD, __VA_ARGS__))
#define HEADROOM_JSON_FIELDS(Type, ...)                                        \
  void to_json(Json& json, const Type& value) { HEADROOM_ENCODE(__VA_ARGS__) } \
  void from_json(const Json& json, Type& value) { HEADROOM_DECODE(__VA_ARGS__) }
// `written(json, value)` runs after the fields are written, and `read(json, value)` after they are
// read, for keys that are derived from the fields.
#define HEADROOM_JSON_FIELDS_THEN(written, read, Type, ...) \
  void to_json(Json& json, const Type& value) {             \
    HEADROOM_ENCODE(__VA_ARGS__) written(json, value);      \
  }                                                         \
  void from_json(const Json& json, Type& value) { HEADROOM_DECODE(__VA_ARGS__) read(json, value); }
// NOLINTEND(bugprone-macro-parentheses)
