#include "hardware/platform/catalog.h"

#include "base/embedded.h"
#include "base/environment.h"
#include "base/resource/cache.h"
#include "base/text.h"

namespace headroom {
namespace {

ParameterSpec positive(std::string name, ValueType type = ValueType::number) {
  return {std::move(name), type, "", between(0.001, 1e12)};
}

ParameterSpec list_of_text(std::string name) {
  return {std::move(name), list_of(ValueType::text), "", Json::array()};
}

// docs/reference/platforms.md describes these.
ParameterSpecs definition_keys() {
  return {{"display_name"},
          {"compute_capability"},
          positive("sm_count", ValueType::integer),
          positive("gpu_clock_mhz"),
          positive("tensor_clock_mhz"),
          positive("memory_gb"),
          positive("ram_size_kb"),
          positive("bandwidth_gb_per_s"),
          positive("memory_clock_mhz"),
          positive("cache_mb"),
          positive("advertised_tops"),
          {"advertised_counts"},
          {"ops_per_sm_clock", map_of(ValueType::number), "", Json::object(), at_least(0)},
          {"target_host"},
          {"cpu_core"},
          list_of_text("default_optimizer"),
          list_of_text("compilation_flags"),
          list_of_text("modules"),
          {"super", ValueType::boolean, "", false},
          list_of_text("gpu_names"),
          {"sources", map_of(ValueType::text), "", Json::object()},
          // Files that were written for other tools have these, which nothing here reads.
          {"default_platform"},
          {"opt_level"},
          {"contextname"},
          {"use_tvm_vm"},
          {"conversion_func"}};
}

std::vector<PowerMode> read_modes(const Node& list) {
  const ParameterSpecs keys = {
      {"id", ValueType::integer, "", Constraint{.min = 0, .required = true}},
      {"name", ValueType::text, "", mandatory()},
      {"default", ValueType::boolean, "", false},
      positive("gpu_clock_mhz"),
      positive("sm_count", ValueType::integer),
      positive("memory_clock_mhz"),
      positive("cpu_cores", ValueType::integer)};
  if (list.kind != Node::Kind::list && list.kind != Node::Kind::null)
    list.fail("modes must be a list");
  std::vector<PowerMode> modes;
  for (const Node& entry : list.children) {
    const Parameters mode = read_parameters(keys, entry, "a power mode");
    modes.push_back({.id = mode.get<int64_t>("id"),
                     .name = mode.get<std::string>("name"),
                     .is_default = mode.get<bool>("default"),
                     .gpu_clock_mhz = mode.find<double>("gpu_clock_mhz"),
                     .sm_count = mode.find<int64_t>("sm_count"),
                     .memory_clock_mhz = mode.find<double>("memory_clock_mhz"),
                     .cpu_cores = mode.find<int64_t>("cpu_cores")});
  }
  return modes;
}

Text read_capability(const Parameters& values, const Node& entry) {
  Text text = values.find<std::string>("compute_capability");
  if (!text) return {};
  text = parse_capability(*text);
  if (!text) entry.find("compute_capability")->fail("compute_capability should read 8.7 or sm_87");
  return text;
}

PlatformDefinition read_definition(Node entry) {
  PlatformDefinition definition;
  PlatformInfo& info = definition.info;
  if (const Node* modes = entry.find("modes")) info.modes = read_modes(*modes);
  std::erase_if(entry.children, [](const Node& child) { return child.key == "modes"; });
  const Parameters values = read_parameters(definition_keys() + ParameterSpecs{{"modes"}, {"like"}},
                                            entry, "the platform " + entry.key);
  info.name = entry.key;
  info.display_name = values.find<std::string>("display_name").value_or(entry.key);
  info.compute_capability = read_capability(values, entry);
  info.sm_count = values.find<int64_t>("sm_count");
  info.gpu_clock_mhz = values.find<double>("gpu_clock_mhz");
  info.tensor_clock_mhz = values.find<double>("tensor_clock_mhz");
  info.memory_gb = values.has("ram_size_kb") ? values.get<double>("ram_size_kb") / mebibyte
                                             : values.find<double>("memory_gb");
  info.bandwidth_gb_per_s = values.find<double>("bandwidth_gb_per_s");
  info.memory_clock_mhz = values.find<double>("memory_clock_mhz");
  info.cache_mb = values.find<double>("cache_mb");
  info.advertised_tops = values.find<double>("advertised_tops");
  info.advertised_counts = values.find<std::string>("advertised_counts");
  info.target_host = values.find<std::string>("target_host");
  info.compilation_flags = values.get<Texts>("compilation_flags");
  info.sources = values.get<std::map<std::string, std::string>>("sources");
  definition.ops_per_sm_clock = values.get<Peaks>("ops_per_sm_clock");
  definition.modules = values.get<Texts>("modules");
  definition.super = values.get<bool>("super");
  definition.gpu_names = values.get<Texts>("gpu_names");
  definition.cpu_core = values.find<std::string>("cpu_core");
  definition.default_optimizer = values.get<Texts>("default_optimizer");
  return definition;
}

// `sources` merge key by key, and a figure that is replaced loses the source of the old one.
void inherit(Node& entry, const Node& base, bool with_identity) {
  Node sources =
      entry.find("sources") != nullptr ? *entry.find("sources") : Node{Node::Kind::map, "sources"};
  if (const Node* old = base.find("sources")) {
    for (const Node& source : old->children) {
      if (entry.find(source.key) == nullptr && sources.find(source.key) == nullptr) {
        sources.children.push_back(source);
      }
    }
  }
  std::erase_if(entry.children, [](const Node& child) { return child.key == "sources"; });
  entry.children.push_back(sources);
  for (const Node& child : base.children) {
    const bool is_identity =
        child.key == "modules" || child.key == "gpu_names" || child.key == "display_name";
    const bool replaced = entry.find(child.key) != nullptr ||
                          (child.key == "ram_size_kb" && entry.find("memory_gb") != nullptr);
    if (!replaced && (with_identity || !is_identity)) entry.children.push_back(child);
  }
}

bool is_microcontroller(const Node& entry) {
  const Node* kind = entry.find("default_platform");
  return kind != nullptr && (kind->text == "ZephyrPlatform" || kind->text == "BareMetalPlatform");
}

void add_entries(const Node& file, Node& all) {
  if (file.kind != Node::Kind::map) file.fail("a platform file maps names to definitions");
  for (Node entry : file.children) {
    if (entry.kind != Node::Kind::map)
      entry.fail("the platform {} must be a map of keys to values", entry.key);
    if (is_microcontroller(entry)) continue;
    if (const Node* like = entry.find("like")) {
      const Node* base = all.find(like->text);
      if (base == nullptr)
        like->fail("no platform named '{}' is defined before this one", like->text);
      inherit(entry, *base, false);
    }
    if (const Node* earlier = all.find(entry.key)) inherit(entry, *earlier, true);
    std::erase_if(all.children, [&](const Node& other) { return other.key == entry.key; });
    all.children.push_back(std::move(entry));
  }
}

}  // namespace

Text parse_capability(std::string text) {
  if (text.starts_with("sm_") && text.size() > 4)
    text = text.substr(3).insert(text.size() - 4, ".");
  return parse_number(text) && contains(text, ".") ? text : Text();
}

std::vector<fs::path> users_platform_files() {
  const auto folder = user_folder("XDG_CONFIG_HOME", ".config");
  std::vector<fs::path> files =
      folder ? entries_of(*folder / "platforms") : std::vector<fs::path>();
  std::erase_if(files, [](const fs::path& file) {
    return file.extension() != ".yml" && file.extension() != ".yaml";
  });
  return files;
}

Catalog::Catalog(const std::vector<fs::path>& files) {
  Node all{Node::Kind::map};
  for (const EmbeddedFile& file : embedded_files()) {
    if (file.path.starts_with("platforms/"))
      add_entries(parse_document(file.content, std::string(file.path)), all);
  }
  for (const fs::path& file : users_platform_files()) add_entries(load_document(file), all);
  for (const fs::path& file : files) add_entries(load_document(file), all);
  for (const Node& entry : all.children) {
    // Names that start with a dot are only there to be built on.
    if (!entry.key.starts_with('.')) definitions_.push_back(read_definition(entry));
  }
}

const PlatformDefinition& Catalog::named(const std::string& name) const {
  Texts names;
  for (const PlatformDefinition& definition : definitions_) {
    if (definition.info.name == name) return definition;
    names.push_back(definition.info.name);
  }
  throw InputError(
      "unknown platform '{}'; the nearest is '{}', and `headroom platforms` lists them all", name,
      nearest(name, names));
}

const Registry<BlockType>& platform_types() {
  static const Registry<BlockType> types = [] {
    const ParameterSpecs shared = {
        {"name", ValueType::text,
         "The device to compile for. Headroom measures only if this machine is that device. By "
         "default it is this machine."},
        {"mode", ValueType::text, "The power mode that the device must be in, by name or number."},
        {"platforms_definitions", list_of(ValueType::location),
         "More platform files; later ones win.", Json::array()},
        {"target_host", ValueType::text, "The CPU to compile for: aarch64, x86_64 or native."},
        {"compilation_flags", list_of(ValueType::text),
         "Flags for TVM, which replace those in the platform's definition."}};
    const ParameterSpecs compiling = {
        {"target", ValueType::text, "The GPU to compile for, such as sm_87."}};
    return Registry<BlockType>{
        {"LocalPlatform", "This machine. Models run on its GPU if it has one.", shared},
        {"CUDAPlatform", "This machine. Models run on its GPU unless told otherwise.",
         shared + compiling}};
  }();
  return types;
}

Catalog load_catalog(const Parameters& platform, Progress& progress) {
  std::vector<fs::path> files;
  for (const Json& location : platform.get<Json>("platforms_definitions"))
    files.push_back(fetch_file(parse_resource(location), progress));
  return Catalog(files);
}

}  // namespace headroom
