#include "tasks/detection/darknet_config.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/text.h"

namespace headroom {
namespace {

using Numbers = std::vector<double>;
using Section = std::map<std::string, Numbers>;

std::vector<Section> yolo_sections(const fs::path& file) {
  const std::string text = read_file(file, 4 * mebibyte);
  std::vector<Section> sections;
  bool inside = false;
  int number = 0;
  for (const std::string& whole : split(without_bom(text), '\n')) {
    ++number;
    const std::string line = join(words(whole.substr(0, whole.find_first_of("#;"))), "");
    if (line.starts_with('[')) {
      inside = line == "[yolo]";
      if (inside) sections.emplace_back();
    }
    const std::string key = line.substr(0, line.find('='));
    if (!inside || key == line ||
        std::ranges::count(words("mask anchors scale_x_y new_coords"), key) == 0)
      continue;
    for (const std::string& part : split(line.substr(key.size() + 1), ',')) {
      if (part.empty()) continue;
      const auto value = parse_number(part);
      if (!value || *value < 0)
        throw InputError("{}:{}: {} takes numbers, not '{}'", file.string(), number, key, part);
      sections.back()[key].push_back(*value);
    }
  }
  return sections;
}

}  // namespace

DarknetHeads read_darknet_config(const fs::path& file) {
  std::vector<Section> sections = yolo_sections(file);
  if (sections.empty()) throw InputError("{} has no [yolo] section", file.string());
  for (Section& section : sections) {
    if (section["mask"].empty() || section["mask"].size() != sections[0]["mask"].size())
      throw InputError("each [yolo] of {} needs a mask, and all of one length", file.string());
    if (std::ranges::count(section["new_coords"], 1) > 0)
      throw InputError("{} sets new_coords, for Scaled-YOLOv4, which is not read", file.string());
  }
  // Finer grids have the smaller anchors, wherever they stand in the network.
  std::ranges::sort(sections, {}, [](const Section& section) { return section.at("mask"); });
  DarknetHeads heads;
  for (Section& section : sections) {
    const Numbers& anchors = section["anchors"];
    for (const double index : section["mask"]) {
      if (index != std::floor(index) || 2 * index + 2 > static_cast<double>(anchors.size()))
        throw InputError("a mask in {} names the anchor {}, which is missing", file.string(),
                         index);
      const auto first = anchors.begin() + 2 * static_cast<ptrdiff_t>(index);
      heads.anchors.insert(heads.anchors.end(), first, first + 2);
    }
    heads.scale_x_y.push_back(section["scale_x_y"].empty() ? 1 : section["scale_x_y"][0]);
  }
  return heads;
}

}  // namespace headroom
