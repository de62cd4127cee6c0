#include "data/label_map_file.h"

#include "base/document.h"
#include "base/mapping.h"
#include "base/text.h"
#include "data/folders.h"
#include "media/image/codecs.h"

namespace headroom {
namespace {

constexpr int64_t last_class_number = 65535;

struct ClassLine {
  Texts words;
  std::vector<int64_t> numbers;
};

// Tools part a line's cells in many ways, as in "1, cat", "cat:128,0,0::" and "64 128 64 Animal".
ClassLine parse_class_line(std::string line) {
  std::ranges::replace_if(line, [](char c) { return contains(",;:|\"", {&c, 1}); }, '\t');
  ClassLine parsed;
  for (const std::string& cell : contains(line, "\t") ? split(line, '\t') : Texts{line}) {
    Texts rest = words(cell);
    // A number within a cell's text, as in "lane 2", is part of the name.
    while (!rest.empty() && parse_integer(rest[0])) {
      parsed.numbers.push_back(parse_integer(rest[0]).value());
      rest.erase(rest.begin());
    }
    if (!rest.empty()) parsed.words.push_back(join(rest, " "));
  }
  return parsed;
}

Categories names_in_json(const fs::path& file) {
  Json list = load_json(file);
  if (list.contains("id2label")) list = Json(list["id2label"]);
  Categories names;
  for (const auto& [key, name] : list.items()) {
    const auto number = parse_integer(key);
    if (!number || !name.is_string())
      throw InputError("{} should map each class's number to its name", file.string());
    names[*number] = name.get<std::string>();
  }
  return names;
}

uint32_t colour_key(int64_t red, int64_t green, int64_t blue) {
  return static_cast<uint32_t>(red << 16 | green << 8 | blue);
}

float class_of_colour(const uint8_t* pixel, const ClassList& classes) {
  const auto [red, green, blue] = std::tuple(pixel[0], pixel[1], pixel[2]);
  if (const auto* number = find_value(classes.colours, colour_key(red, green, blue)))
    return static_cast<float>(*number);
  if (classes.colours.empty() && red == green && red == blue) return red;
  throw InputError(
      "it has the colour {},{},{}; name a list with each class's name and colour in "
      "dataset.class_list, or store the classes' numbers",
      red, green, blue);
}

}  // namespace

ClassList load_class_list(const fs::path& file) {
  if (extension_of(file) == ".json") return {names_in_json(file), {}};
  std::vector<ClassLine> lines;
  for (const std::string& line : load_lines(file)) {
    ClassLine parsed = parse_class_line(line);
    if (!line.starts_with('#') && !parsed.words.empty()) lines.push_back(std::move(parsed));
  }
  if (lines.empty()) throw InputError("{} names no classes", file.string());
  const size_t numbers_each = lines.back().numbers.size();
  // What stands above the classes is a header.
  lines.erase(lines.begin(), std::ranges::find_if(lines, [&](const ClassLine& line) {
                return line.numbers.size() == numbers_each;
              }));
  const bool has_colours = numbers_each == 3 || numbers_each == 4;
  ClassList classes;
  for (const auto& [name, numbers] : lines) {
    const bool is_numbered = !numbers.empty() && numbers.size() != 3;
    const int64_t number = is_numbered ? numbers[0] : std::ssize(classes.names);
    if (numbers.size() != numbers_each || number < 0 || number > last_class_number ||
        !classes.names.emplace(number, join(name)).second) {
      throw InputError(
          "{}: the class '{}' lacks a number of its own, or differs in form from the last",
          file.string(), join(name));
    }
    const auto colour = numbers.end() - (has_colours ? 3 : 0);
    if (has_colours) classes.colours.emplace(colour_key(colour[0], colour[1], colour[2]), number);
  }
  return classes;
}

Plane load_label_map(const fs::path& file, const ClassList& classes) {
  const Mapping bytes = Mapping::read_only(file);
  try {
    if (!bytes.view().starts_with("\x89PNG"))
      throw InputError("it is not a PNG file, and other formats do not keep exact numbers");
    const Image stored = decode_label_png(bytes.view());
    Plane map({stored.width, stored.height});
    const uint8_t* pixel = stored.pixels.data();
    for (float& value : map.values) {
      value = stored.channels == 3   ? class_of_colour(pixel, classes)
              : stored.channels == 2 ? static_cast<float>(pixel[0] * 256 + pixel[1])
                                     : static_cast<float>(pixel[0]);
      pixel += stored.channels;
    }
    return map;
  } catch (const InputError& error) {
    throw InputError("cannot read the label map {}: {}", file.string(), error.what());
  }
}

}  // namespace headroom
