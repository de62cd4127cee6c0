#include "hardware/software/plugin_builder.h"

#include <fnmatch.h>

#include "base/embedded.h"
#include "base/json.h"
#include "base/plugin.h"
#include "base/resource/cache.h"
#include "base/resource/digest.h"
#include "base/tool.h"
#include "hardware/software/missing.h"
#include "hardware/software/tools.h"

namespace headroom {
namespace {

class NotesToStandardError final : public Progress {
 public:
  void note(std::string_view message) override { fmt::print(stderr, "{}\n", message); }
};

bool is_source_of(const std::string& plugin, std::string_view path) {
  return path.starts_with("include/") || path.starts_with("plugins/common/") ||
         path.starts_with("plugins/" + plugin + "/");
}

// A build is out of date once this differs: after an upgrade of Headroom or of the SDK.
std::string build_key(const std::string& plugin, const PluginRecipe& recipe) {
  std::string key;
  for (const EmbeddedFile& file : embedded_files()) {
    // Headers of other makers are left out, since hashing them would slow every start.
    if (is_source_of(plugin, file.path) && !file.path.starts_with("include/nlohmann/"))
      key += file.content;
  }
  for (const fs::path& versioned : recipe.versioned_files) {
    std::error_code unreadable;
    const fs::path file = fs::canonical(versioned, unreadable);
    key += fmt::format("\n{} {} {}", file.string(), fs::file_size(file, unreadable),
                       fs::last_write_time(file, unreadable).time_since_epoch().count());
  }
  for (const fs::path& folder : recipe.library_folders) key += "\n" + folder.string();
  return short_hash(key);
}

// Writes the sources, and returns one file that includes them all, which compiles fastest.
fs::path write_sources(const std::string& plugin, const PluginRecipe& recipe,
                       const fs::path& folder) {
  std::string unit;
  for (const EmbeddedFile& file : embedded_files()) {
    if (!is_source_of(plugin, file.path)) continue;
    const std::string path(file.path);
    make_folders((folder / path).parent_path());
    std::ofstream(folder / path, std::ios::binary) << file.content;
    for (const std::string& pattern : recipe.sources) {
      const std::string whole = fmt::format("plugins/{}/{}", plugin, pattern);
      if (fnmatch(whole.c_str(), path.c_str(), FNM_PATHNAME) == 0)
        unit += fmt::format("#include \"{}\"\n", path);
    }
  }
  write_atomically(folder / "unit.cpp", unit);
  return folder / "unit.cpp";
}

Texts compiler_arguments(const PluginRecipe& recipe, const fs::path& unit, const fs::path& output) {
  Texts arguments =
      words("-std=c++20 -O1 -w -Wfatal-errors -shared -fPIC -fvisibility=hidden -pthread");
  const fs::path sources = unit.parent_path();
  arguments.insert(arguments.end(),
                   {"-I", sources / "include", "-I", sources / "plugins", unit, "-o", output});
  for (const fs::path& folder : recipe.include_folders) {
    // A folder of the system's goes last, so that the compiler keeps to its own C library.
    const bool holds_libc = fs::exists(folder / "stdlib.h") || fs::exists(folder / "bits");
    arguments.insert(arguments.end(), {holds_libc ? "-idirafter" : "-isystem", folder});
  }
  arguments.insert(arguments.end(), {"-ldl", "-Wl,--no-as-needed"});
  append(arguments, recipe.linked_libraries);
  for (const fs::path& folder :
       std::set(recipe.library_folders.begin(), recipe.library_folders.end()))
    arguments.insert(arguments.end(), {"-Xlinker", "-rpath", "-Xlinker", folder});
  return arguments;
}

fs::path cached_build(const std::string& plugin, const std::string& key) {
  return cache_folder() / "plugins" / (plugin + "-" + key) / (plugin + ".so");
}

fs::path compile_plugin(const std::string& plugin, const PluginRecipe& recipe,
                        const SoftwareSearch& search, Progress& progress) {
  const fs::path file = cached_build(plugin, build_key(plugin, recipe));
  const auto compile = [&](const fs::path& draft) {
    const FoundTool compiler = find_compiler(search);
    progress.note(fmt::format(
        "Compiling the {} plug-in for this machine. This is needed once, and after an upgrade.",
        plugin));
    const TemporaryFolder scratch;
    Texts command = compiler_arguments(recipe, write_sources(plugin, recipe, scratch.path()),
                                       draft / file.filename());
    command.insert(command.begin(), compiler.program);
    const fs::path log = cache_folder() / "logs" / (plugin + "-plug-in.log");
    use_cached(log, progress);
    fs::remove(log);
    const ChildExit exit = run_tool({command}, log, "Compiling " + plugin, progress);
    if (exit.succeeded()) return;
    throw MachineError("the {} plug-in does not compile against this machine's libraries{}", plugin,
                       show_log_end(log, progress));
  };
  fill_cache_folder(file.parent_path(), progress, compile, [&] { return fs::exists(file); });
  return file;
}

fs::path stamp_of(fs::path plugin_file) { return plugin_file.replace_extension(".json"); }

// Holds either a plug-in that can be loaded as it is, or what is needed to build one.
struct Provision {
  fs::path ready;
  SoftwareSearch search;
  PluginRecipe recipe = {};
};

Provision plan_provision(const std::string& name, const SystemFiles& files,
                         SdkVariables variables) {
  const Sdk* sdk = sdk_of(name);
  const fs::path found = files.root() == "/" ? find_plugin(name) : fs::path();
  // One that was put there by name, or came with the installation, is not Headroom's to replace.
  if (!found.empty() && (sdk == nullptr || found.parent_path() != users_plugin_folder()))
    return {found, SoftwareSearch(files)};
  if (sdk == nullptr) {
    throw MissingSoftware(
        {name, fmt::format("This build of Headroom has no {} plug-in", name),
         "install Headroom's package, or build it as docs/internals/building.md says"});
  }
  Json stamp = Json::object();
  if (!found.empty() && fs::exists(stamp_of(found)))
    stamp = parse_json(read_file(stamp_of(found), mebibyte), stamp_of(found).string());
  variables.merge(stamp.value("variables", SdkVariables()));
  Provision provision{{}, SoftwareSearch(files, variables)};
  try {
    provision.recipe = sdk->locate(provision.search);
  } catch (const MissingSoftware&) {
    // The headers may have been removed since, as they are from a container's image.
    if (found.empty()) throw;
    provision.ready = found;
    return provision;
  }
  if (!found.empty() && stamp.value("key", "") == build_key(name, provision.recipe))
    provision.ready = found;
  return provision;
}

}  // namespace

fs::path provide_plugin(const std::string& name, Progress& progress,
                        const SdkVariables& variables) {
  const Provision provision = plan_provision(name, SystemFiles(), variables);
  if (!provision.ready.empty()) return provision.ready;
  return compile_plugin(name, provision.recipe, provision.search, progress);
}

const void* load_or_build_plugin(const std::string& name, const char* entry_point,
                                 uint32_t abi_version) {
  NotesToStandardError progress;
  return load_plugin_file(provide_plugin(name, progress), entry_point, abi_version);
}

bool is_plugin_ready(const std::string& name, const SoftwareSearch& search) {
  const Provision provision = plan_provision(name, search.files(), search.variables());
  if (!provision.ready.empty() ||
      (search.is_live() && fs::exists(cached_build(name, build_key(name, provision.recipe)))))
    return true;
  find_compiler(provision.search);
  return false;
}

Text why_no_plugin(const std::string& name) {
  try {
    is_plugin_ready(name, SoftwareSearch());
    return {};
  } catch (const MissingSoftware& missing) {
    return missing.what();
  }
}

fs::path install_plugin(const Sdk& sdk, const SdkVariables& variables, Progress& progress) {
  const SoftwareSearch search(SystemFiles(), variables);
  const PluginRecipe recipe = sdk.locate(search);
  const fs::path built = compile_plugin(sdk.plugin, recipe, search, progress);
  if (users_plugin_folder().empty()) throw InputError("set HOME or XDG_DATA_HOME");
  fs::path file = users_plugin_folder() / built.filename();
  write_atomically(file, read_file(built, 256 * mebibyte));
  write_atomically(stamp_of(file),
                   dump_json({{"key", build_key(sdk.plugin, recipe)}, {"variables", variables}}));
  return file;
}

}  // namespace headroom
