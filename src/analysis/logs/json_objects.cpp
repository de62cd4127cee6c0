// JSON is read an object at a time, so that prose around a list, a damaged row or a missing end
// costs only what it touches, and a long profile is never in memory as one tree.
#include <algorithm>

#include "analysis/logs/readers.h"
#include "base/error.h"
#include "base/text.h"
#include "record/serialize.h"

namespace headroom {
namespace {

constexpr int max_unclosed_objects = 20;

struct Position {
  size_t line = 0;
  size_t column = 0;
};

class ObjectFinder {
 public:
  explicit ObjectFinder(Log& log) : log_(log) {
    for (const auto make :
         {trtexec_objects, llama_bench_objects, onnxruntime_objects, kenning_objects})
      readers_.push_back(make(log));
  }

  void read() {
    while (at_.line < log_.lines.size() && unclosed_ < max_unclosed_objects) {
      if (!seek_object()) {
        at_ = {at_.line + 1, 0};
        continue;
      }
      const size_t first = at_.line;
      if (const Text object = take_object()) {
        offer(*object, first);
      } else {
        log_.complain(log_.lines[first], "a JSON object starts here and never ends");
        ++unclosed_;
        at_ = {first + 1, 0};
      }
    }
    if (at_.line < log_.lines.size())
      log_.complain(log_.lines[at_.line], "the JSON is too damaged to be read from here on");
    end_run();
  }

 private:
  // Passes the punctuation of a list. True if an object with a key follows it.
  bool seek_object() {
    const std::string& text = log_.lines[at_.line].text;
    const size_t start = std::min(text.find_first_not_of("[], \t", at_.column), text.size());
    const std::string_view passed = std::string_view(text).substr(at_.column, start - at_.column);
    if (contains(passed, "]") || contains(passed, "[")) end_run();
    if (start == text.size() || text[start] != '{') return false;
    at_.column = start;
    const size_t key = text.find_first_not_of(" \t", start + 1);
    if (key != std::string::npos) return text[key] == '"';
    return at_.line + 1 < log_.lines.size() && log_.lines[at_.line + 1].text.starts_with('"');
  }

  Text take_object() {
    std::string object;
    int depth = 0;
    for (; at_.line < log_.lines.size(); at_ = {at_.line + 1, 0}) {
      const std::string_view text = log_.lines[at_.line].text;
      // No object can follow a complete value without a key, so the one before lost its end.
      if (depth == 1 && (text.starts_with('{') || text.starts_with(", {")) &&
          !object.ends_with(':'))
        return {};
      bool in_string = false;
      while (at_.column < text.size()) {
        const std::string_view rest = text.substr(at_.column);
        // Python writes these, and JSON does not have them.
        const size_t odd = in_string                       ? 0
                           : rest.starts_with("NaN")       ? 3
                           : rest.starts_with("Infinity")  ? 8
                           : rest.starts_with("-Infinity") ? 9
                                                           : 0;
        const size_t length = odd > 0 ? odd : in_string && rest[0] == '\\' ? 2 : 1;
        object += odd > 0 ? "null" : rest.substr(0, length);
        at_.column += length;
        if (rest[0] == '"') in_string = !in_string;
        if (in_string) continue;
        if (rest[0] == '{' || rest[0] == '[') ++depth;
        if ((rest[0] == '}' || rest[0] == ']') && --depth == 0) return object;
        if (depth > max_nesting) throw InputError("it nests deeper than {} levels", max_nesting);
      }
    }
    return {};
  }

  void offer(const std::string& text, size_t first) {
    const Json object = Json::parse(text, nullptr, false);
    try {
      if (object.is_discarded()) throw BadRow("it is not valid JSON");
      if (object.contains("format_version")) {
        log_.begin(record_format).record = read_record(object, "it");
      } else if (none_of(readers_, [&](auto& reader) { return reader->take(object); })) {
        if (in_list_) throw BadRow("it lacks the keys of the rows before it");
        return;
      }
      in_list_ = true;
      // A line with many objects may hold a damaged one too, whose complaint must stand.
      for (size_t line = first + 1; line <= at_.line; ++line) log_.lines[line].taken = true;
    } catch (const BadRow& error) {
      log_.complain(log_.lines[first], error.what());
    } catch (const Json::exception&) {
      log_.complain(log_.lines[first], "a value is missing or of the wrong type");
    }
  }

  void end_run() {
    if (!std::exchange(in_list_, false)) return;
    for (const auto& reader : readers_) reader->end_run();
  }

  Log& log_;
  std::vector<std::unique_ptr<ObjectReader>> readers_;
  Position at_;
  bool in_list_ = false;
  int unclosed_ = 0;
};

}  // namespace

void read_json(Log& log) { ObjectFinder(log).read(); }

}  // namespace headroom
