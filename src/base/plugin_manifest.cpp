#include "base/plugin_manifest.h"

#include <map>

#include "base/plugin.h"

namespace headroom {
namespace {

const std::string& manifest_text(const Node& map, const char* key) {
  const Node* value = map.find(key);
  if (value == nullptr || value->kind != Node::Kind::scalar) map.fail("it needs a '{}'", key);
  return value->text;
}

ParameterSpec read_declaration(const Node& entry) {
  using enum ValueType;
  entry.expect_keys({"type", "help", "default"}, "a parameter");
  const std::map<std::string, ValueType> types = {
      {"boolean", boolean}, {"integer", integer}, {"number", number}, {"text", text}};
  const auto* type = find_value(types, manifest_text(entry, "type"));
  if (type == nullptr) entry.fail("a parameter's type is boolean, integer, number or text");
  ParameterSpec spec{entry.key, *type, manifest_text(entry, "help")};
  if (const Node* usual = entry.find("default")) {
    Node given{.kind = Node::Kind::map, .where = entry.where, .children = {*usual}};
    given.children[0].key = spec.name;
    spec.default_value = read_parameters({spec}, given, "a plug-in").get<Json>(spec.name);
  }
  return spec;
}

}  // namespace

std::vector<PluginManifest> plugin_manifests(const std::string& kind, Texts own_keys) {
  own_keys.insert(own_keys.end(), {"kind", "type", "summary", "parameters"});
  std::vector<PluginManifest> manifests;
  for (const fs::path& folder : plugin_folders()) {
    for (const fs::path& file : entries_of(folder)) {
      const std::string name = file.stem();
      if (file.extension() != ".yml" || find_plugin(name).parent_path() != file.parent_path() ||
          contains(manifests, name, &PluginManifest::plugin))
        continue;
      const Node root = load_document(file);
      const std::string& its_kind = manifest_text(root, "kind");
      if (its_kind != "runtime" && its_kind != "task") root.fail("its kind is runtime or task");
      if (its_kind != kind) continue;
      root.expect_keys(own_keys, "a plug-in's manifest");
      PluginManifest& manifest = manifests.emplace_back(PluginManifest{
          {manifest_text(root, "type"), manifest_text(root, "summary")}, name, root});
      if (const Node* declared = root.find("parameters")) {
        for (const Node& entry : declared->children)
          manifest.parameters.push_back(read_declaration(entry));
      }
    }
  }
  return manifests;
}

}  // namespace headroom
