// Reads a JSON file's lists of objects an entry at a time. COCO's files run to hundreds of
// megabytes, and as a tree they would take many times that.
#pragma once

#include <functional>
#include <map>
#include <span>

#include "base/json.h"
#include "base/text.h"

namespace headroom {

// A field is a value with its lists flattened.
struct JsonField {
  bool present = false;
  std::vector<double> numbers;
  // This says where each list ends in `numbers`, inner ones first.
  std::vector<size_t> list_ends;
  // A list's texts that spell numbers count as those.
  Texts texts;
  // This is set for a whole number, which a double may not hold.
  std::optional<int64_t> integer;
};

class JsonEntry {
 public:
  // An entry that is not an object has no fields.
  bool is_object() const { return is_object_; }
  // Returns null if the key is absent or its value is null.
  const JsonField* find(std::string_view key) const;

 private:
  friend class EntryReader;
  // The fields are kept from entry to entry, with their memory.
  std::vector<std::pair<std::string_view, JsonField>> fields_;
  bool is_object_ = false;
};

// Only the values of `keys` are kept. That of an inner object's value is "outer.inner".
// `list` is the top-level key of the entry's list, or "" if the file is a list. An InputError from
// `visit` is given the entry's place. Returns whether the file is a list.
bool for_each_entry(std::string_view json, const std::string& origin,
                    std::span<const std::string_view> keys,
                    const std::function<void(const std::string& list, const JsonEntry&)>& visit);

}  // namespace headroom
