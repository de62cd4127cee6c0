// Reads the [yolo] sections of Darknet's .cfg file, which hold what its grids do not show.
#include <algorithm>
#include <cmath>
#include <map>

#include "base/resource/cache.h"
#include "tasks/detection/detection.h"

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
    if (!inside || key == line || !contains(words("mask anchors scale_x_y new_coords"), key))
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

// A Darknet model's class_names may also be "coco", or name a file.
void resolve_named_list(Parameters& wrapper, Progress& progress) {
  const auto names = wrapper.get<Texts>("class_names");
  if (names.size() != 1) return;
  const bool is_file = contains(names[0], "/") || fs::path(names[0]).has_extension();
  if (is_file) wrapper.set("class_names_file", fetch_file(parse_resource(names[0]), progress));
  if (is_file || names[0] == "coco") wrapper.set("class_names", Json::array());
}

void adopt_darknet(Parameters& wrapper, Progress& progress) {
  if (wrapper.has("anchors") && wrapper.has("scale_x_y")) return;
  const Resource model = parse_resource(wrapper.get<std::string>("model_path"));
  const std::string name = fs::path(model.file_name()).replace_extension(".cfg");
  const auto file = find_beside(model, name, progress);
  if (!file) {
    if (!wrapper.has("anchors"))
      progress.note(fmt::format("No {} is beside the model, so the anchors are YOLOv4's.", name));
    return;
  }
  const DarknetHeads heads = read_darknet_config(*file);
  if (!wrapper.has("anchors")) wrapper.set("anchors", heads.anchors);
  if (!wrapper.has("scale_x_y")) wrapper.set("scale_x_y", heads.scale_x_y);
}

}  // namespace

DarknetHeads read_darknet_config(const fs::path& file) {
  std::vector<Section> sections = yolo_sections(file);
  if (sections.empty()) throw InputError("{} has no [yolo] section", file.string());
  for (Section& section : sections) {
    if (section["mask"].empty() || section["mask"].size() != sections[0]["mask"].size())
      throw InputError("each [yolo] of {} needs a mask, and all of one length", file.string());
    if (contains(section["new_coords"], 1))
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

ModelHooks darknet_hooks() {
  const auto adopt = [](const FetchedModel&, ModelSetup& setup, Progress& progress) {
    resolve_named_list(setup.model_wrapper.parameters, progress);
    if (!has_random_weights(setup)) adopt_darknet(setup.model_wrapper.parameters, progress);
  };
  return {.adopt_metadata = adopt, .companions = {"*.cfg"}};
}

}  // namespace headroom
