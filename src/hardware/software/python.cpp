#include "hardware/software/python.h"

#include <unistd.h>

#include "base/embedded.h"
#include "base/environment.h"
#include "base/file_lock.h"
#include "base/json.h"
#include "base/resource/cache.h"
#include "base/resource/digest.h"
#include "base/resource/eviction.h"
#include "base/text.h"
#include "hardware/software/tools.h"

namespace headroom {
namespace {

constexpr std::string_view source_folder = "python/";

fs::path write_adapters(Progress& progress) {
  const fs::path folder = cache_folder() / "adapters" / adapters_hash();
  fill_cache_folder(folder, progress, [](const fs::path& draft) {
    for (const EmbeddedFile& file : embedded_files()) {
      if (file.path.starts_with(source_folder))
        write_atomically(draft / file.path.substr(source_folder.size()), file.content);
    }
  });
  return folder;
}

Texts packages_of(const std::string& name) {
  Texts packages;
  for (const std::string& line :
       split(embedded_file("python/environments/" + name + ".in"), '\n')) {
    if (!contains(line, "==") || line.starts_with('#')) continue;
    // A package has a line for each version, where Pythons differ in what they can install.
    const std::string package = line.substr(0, line.find_first_of("=["));
    if (packages.empty() || packages.back() != package) packages.push_back(package);
  }
  return packages;
}

std::string variable_for(const std::string& name) {
  std::string variable = "HEADROOM_PYTHON_" + name;
  for (char& letter : variable) letter = static_cast<char>(std::toupper(letter));
  return variable;
}

fs::path folder_of(const Environment& wanted) {
  const auto parent = environment("HEADROOM_ENVIRONMENT_DIR");
  return (parent ? fs::absolute(*parent) : cache_folder() / "environments") /
         fmt::format("{}-{}", wanted.name,
                     sha256(embedded_file("python/" + wanted.lock)).substr(0, 12));
}

void inspect(const std::string& name, Python& python, Progress& progress) {
  const TemporaryFolder folder;
  const fs::path answer = folder.path() / "answer";
  Texts arguments = packages_of(name);
  const std::string wanted = join(arguments);
  arguments.insert(arguments.begin(), {"inspect", answer});
  const ChildExit exit =
      run_tool(python.with(arguments), folder.path() / "log", "Starting Python", progress);
  const std::string& interpreter = python.command.arguments[0];
  if (!fs::exists(answer)) {
    throw MachineError("the interpreter {} {}{}", interpreter, describe(exit),
                       last_output(read_file(folder.path() / "log", mebibyte)));
  }
  const Json found = parse_json(read_file(answer, mebibyte), "Python's answer");
  found.at("versions").get_to(python.versions);
  python.packages = found.at("packages").get<std::string>();
  if (python.versions.empty())
    throw MachineError("the interpreter {} has none of {}", interpreter, wanted);
}

}  // namespace

Command Python::with(const Texts& arguments) const {
  Command whole = command;
  append(whole.arguments, arguments);
  return whole;
}

// The interpreter is a link, which an upgrade of the system can break.
bool is_installed(const Environment& wanted) {
  const fs::path folder = folder_of(wanted);
  return fs::exists(folder / "whole") && (wanted.is_native || fs::exists(folder / "bin/python"));
}

// Scripts in an environment name their interpreter by its path, so it is made where it will stay,
// and a stamp tells that it is whole.
fs::path install_environment(const Environment& wanted, Progress& progress) {
  fs::path folder = folder_of(wanted);
  use_cached(folder, progress);
  if (is_installed(wanted)) return folder;
  const FoundTool python = find_base_python(SoftwareSearch());

  make_folders(folder.parent_path());
  const FileLock lock(
      folder.string() + ".lock", FileLock::Kind::exclusive, fmt::format("process {}", getpid()),
      [&](const std::string& holder) {
        progress.note(fmt::format("Waiting for {}, which is installing {}", holder, wanted.name));
      });
  if (is_installed(wanted)) return folder;
  progress.note(
      fmt::format("Installing {} into {}. This is needed once.", wanted.title, folder.string()));
  const fs::path log = folder.string() + ".log";
  fs::remove(log);
  const auto run = [&](const Texts& arguments) {
    if (const ChildExit exit = run_tool({arguments}, log, "Installing " + wanted.name, progress);
        !exit.succeeded()) {
      fs::remove_all(folder);
      throw MachineError("cannot install the {} environment from PyPI; to use your own, set {}{}",
                         wanted.name, wanted.variable, show_log_end(log, progress));
    }
  };
  run({python.program, "-I", "-m", "venv", "--clear", folder});
  Texts pip = words("-I -m pip install --no-deps --no-compile --no-input --requirement");
  pip.insert(pip.begin(), folder / "bin/python");
  pip.push_back(write_adapters(progress) / wanted.lock);
  // No Python imports these wheels, so it need not be the one that they were made for.
  if (wanted.is_native) {
    pip.insert(pip.end(), {"--python-version", "3.12", "--ignore-requires-python", "--only-binary",
                           ":all:", "--target", folder / native_packages});
  }
  run(pip);
  write_atomically(folder / "whole", "");
  if (!environment("HEADROOM_ENVIRONMENT_DIR")) trim_cache(progress, folder);
  return folder;
}

Python find_python(const std::string& name, const std::optional<std::string>& chosen,
                   Progress& progress) {
  const fs::path adapters = write_adapters(progress);
  auto own = chosen ? chosen : environment(variable_for(name).c_str());
  if (!own) own = environment("HEADROOM_PYTHON");
  Python python;
  if (own) {
    python.command = {{*own, adapters}};
  } else {
    const Environment pinned{name, "environments/" + name + ".txt", join(packages_of(name)),
                             variable_for(name)};
    const fs::path interpreter = install_environment(pinned, progress) / "bin/python";
    // ROS 2 and others set PYTHONPATH, whose packages must not replace the pinned ones.
    python.command = {{interpreter, "-E", "-s", adapters},
                      {fmt::format("PATH={}:{}", interpreter.parent_path().string(),
                                   environment("PATH").value_or("/usr/bin:/bin"))}};
  }
  inspect(name, python, progress);
  return python;
}

std::string adapters_hash() {
  std::string all;
  for (const EmbeddedFile& file : embedded_files()) {
    if (file.path.starts_with(source_folder)) all.append(file.path).append(file.content);
  }
  return short_hash(all);
}

}  // namespace headroom
