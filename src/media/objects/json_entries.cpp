#include "media/objects/json_entries.h"

#include "base/error.h"

namespace headroom {

using Visit = std::function<void(const std::string&, const JsonEntry&)>;

// The events of nlohmann's streaming parser.
class EntryReader {
 public:
  EntryReader(const std::string& origin, std::span<const std::string_view> keys, const Visit& visit)
      : origin_(origin), visit_(visit) {
    for (const std::string_view name : keys) entry_.fields_.emplace_back(name, JsonField());
  }

  bool is_list() const { return is_list_; }

  // Dropped from a list, it would shift the numbers after it.
  bool null() {
    if (JsonField* field = depth_ != key_depth_ || !in_entry_ ? take_value() : nullptr)
      field->texts.emplace_back("null");
    return true;
  }
  static bool binary(Json::binary_t& /*bytes*/) { return true; }
  bool boolean(bool value) { return number_integer(value ? 1 : 0); }
  bool number_unsigned(uint64_t value) {
    return value > INT64_MAX ? string(std::to_string(value))
                             : number_integer(static_cast<int64_t>(value));
  }
  bool number_integer(int64_t value) {
    if (field_ != nullptr && depth_ == key_depth_) field_->integer = value;
    return number_float(static_cast<double>(value), "");
  }
  bool number_float(double value, const std::string& /*text*/) {
    if (JsonField* field = take_value()) field->numbers.push_back(value);
    return true;
  }
  bool string(const std::string& text) {
    if (field_ != nullptr && depth_ > key_depth_) {
      if (const auto number = parse_number(text)) return number_float(*number, text);
    }
    if (JsonField* field = take_value()) field->texts.push_back(text);
    return true;
  }

  bool key(std::string& name) {
    if (depth_ == 1) {
      list_ = name;
      index_ = 0;
    }
    if (!in_entry_) return true;
    key_depth_ = depth_;
    if (depth_ == entry_depth_) {
      outer_ = name;
    } else {
      name.insert(0, outer_ + ".");
    }
    auto& fields = entry_.fields_;
    auto* found =
        find_in(fields, std::string_view(name), [](const auto& field) { return field.first; });
    field_ = found == nullptr ? nullptr : &found->second;
    if (field_ != nullptr && field_->present) fail(fmt::format("it gives {} twice", name));
    return true;
  }

  bool start_object(size_t /*size*/) {
    descend();
    if (depth_ == 1) entry_depth_ = 3;
    if (depth_ == entry_depth_ && in_list_) in_entry_ = true;
    return true;
  }
  bool end_object() {
    field_ = nullptr;
    if (depth_-- == entry_depth_ && in_entry_) end_entry();
    return true;
  }
  bool start_array(size_t /*size*/) {
    take_value();
    descend();
    if (depth_ == 1) is_list_ = true;
    if (depth_ == entry_depth_ - 1) in_list_ = true;
    return true;
  }
  bool end_array() {
    if (depth_-- == entry_depth_ - 1) in_list_ = false;
    if (field_ != nullptr) field_->list_ends.push_back(field_->numbers.size());
    return true;
  }

  bool parse_error(size_t /*at*/, const std::string& /*token*/, const Json::exception& error) {
    const std::string_view message = error.what();
    throw InputError("{} is not JSON: {}", origin_, message.substr(message.find(' ') + 1, 200));
  }

 private:
  static void clear(JsonField& field) {
    field.present = false;
    field.numbers.clear();
    field.list_ends.clear();
    field.texts.clear();
    field.integer.reset();
  }

  [[noreturn]] void fail(std::string_view cause) const {
    throw InputError("{}, entry {}{}: {}", origin_, index_ + 1, list_.empty() ? "" : " of " + list_,
                     cause);
  }

  void end_entry() {
    entry_.is_object_ = std::exchange(in_entry_, false);
    try {
      visit_(list_, entry_);
    } catch (const InputError& error) {
      fail(error.what());
    }
    ++index_;
    for (auto& [name, field] : entry_.fields_) clear(field);
  }

  // The field that a value other than an object belongs to, if it is kept.
  JsonField* take_value() {
    if (in_list_ && depth_ == entry_depth_ - 1) end_entry();
    if (field_ != nullptr) field_->present = true;
    return field_;
  }

  void descend() {
    if (++depth_ > max_nesting)
      throw InputError("{} nests deeper than {} levels", origin_, max_nesting);
  }

  const std::string& origin_;
  const Visit& visit_;
  int depth_ = 0;
  int entry_depth_ = 2;
  int key_depth_ = 0;
  bool is_list_ = false;
  bool in_list_ = false;
  bool in_entry_ = false;
  std::string list_;
  std::string outer_;
  int64_t index_ = 0;
  JsonEntry entry_;
  JsonField* field_ = nullptr;
};

const JsonField* JsonEntry::find(std::string_view key) const {
  for (const auto& [name, field] : fields_) {
    if (field.present && name == key) return &field;
  }
  return nullptr;
}

bool for_each_entry(std::string_view json, const std::string& origin,
                    std::span<const std::string_view> keys, const Visit& visit) {
  EntryReader reader(origin, keys, visit);
  Json::sax_parse(json.data(), json.data() + json.size(), &reader);
  return reader.is_list();
}

}  // namespace headroom
