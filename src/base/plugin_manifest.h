// A manifest is the file NAME.yml beside NAME.so, by which a plug-in from outside the tree adds a
// type of block.
#pragma once

#include "base/block.h"

namespace headroom {

struct PluginManifest : BlockType {
  std::string plugin;
  Node text;
};

// Returns the manifests of one `kind`, which may have `own_keys` too. No plug-in is loaded.
std::vector<PluginManifest> plugin_manifests(const std::string& kind, Texts own_keys);

// Refuses a type whose name is taken, or that has a parameter twice.
template <typename Entry>
void add_plugin_type(const PluginManifest& manifest, Entry entry, Registry<Entry>& registry) {
  if (contains(registry, entry.name, &BlockType::name))
    manifest.text.fail("there is a {} already", entry.name);
  for (const ParameterSpec& spec : manifest.parameters) {
    if (std::ranges::count(entry.parameters, spec.name, &ParameterSpec::name) > 1)
      manifest.text.fail("Headroom gives it the parameter '{}' already", spec.name);
  }
  registry.push_back(std::move(entry));
}

}  // namespace headroom
