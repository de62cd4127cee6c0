#include "hardware/software/python.h"

#include "base/document.h"
#include "base/embedded.h"
#include "base/environment.h"
#include "base/json.h"
#include "base/resource/cache.h"
#include "base/resource/digest.h"
#include "hardware/software/conda_forge.h"
#include "hardware/software/pinned_packages.h"

namespace headroom {
namespace {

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

std::string lock_of(const std::string& name) { return "environments/" + name + ".txt"; }

// PyPI's PyTorch for x86-64 cannot be loaded without all of CUDA, so the build for the CPU comes
// from conda-forge. PyPI's build for Arm has no CUDA.
Environment choose_pytorch(const std::string& variable, Device device, Progress& progress) {
  Environment pypi{"pytorch-pypi",
                   {lock_of("pytorch"), lock_of("pytorch-pypi")},
                   is_arm ? "PyTorch for the CPU" : "PyTorch with CUDA's libraries",
                   variable};
  if (is_arm && device.is_cuda()) {
    throw MachineError(
        "PyPI's PyTorch for Arm cannot use a GPU; name the interpreter that has NVIDIA's in {}",
        variable);
  }
  if (is_arm || device.is_cuda()) return pypi;
  Environment conda{.name = "pytorch-cpu",
                    .locks = {lock_of("pytorch")},
                    .title = "PyTorch for the CPU",
                    .variable = variable,
                    .conda_lock = lock_of("pytorch-conda")};
  if (is_installed(conda)) return conda;
  if (is_installed(pypi)) return pypi;
  const auto reason = why_no_conda_forge(embedded_file("python/" + *conda.conda_lock));
  if (!reason) return conda;
  progress.note(fmt::format(
      "PyTorch comes from PyPI, since conda-forge's far smaller build for the CPU cannot be had: "
      "{}. HEADROOM_CONDA_MIRROR names a mirror of conda-forge.",
      *reason));
  return pypi;
}

fs::path install_tool(const std::string& name, Device device, Progress& progress) {
  Texts packages = packages_of(name);
  const bool needs_pytorch = std::erase(packages, "torch") > 0;
  if (needs_pytorch) {
    for (const std::string& shared : packages_of("pytorch")) std::erase(packages, shared);
  }
  Environment tool{name, {lock_of(name)}, join(packages), variable_for(name)};
  if (needs_pytorch) {
    const Environment pytorch = choose_pytorch(tool.variable, device, progress);
    tool.base = install_environment(pytorch, progress);
    if (!pytorch.conda_lock) tool.name += "-pypi";
  }
  fs::path folder = install_environment(tool, progress);
  if (name != "tvm" || !device.is_cuda()) return folder;
  return install_environment({.name = "tvm-cuda",
                              .locks = {lock_of("tvm-cuda")},
                              .title = "NVRTC and CUDA's headers",
                              .variable = tool.variable,
                              .base = folder},
                             progress);
}

Json inspect(const std::string& name, const Python& python, Progress& progress) {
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
  Json found = parse_json(read_file(answer, mebibyte), "Python's answer");
  if (found.at("versions").empty())
    throw MachineError("the interpreter {} has none of {}", interpreter, wanted);
  return found;
}

// A lock fixes an environment's versions, so a run whose conversions are cached starts no Python.
Json inspect_once(const std::string& name, const Python& python, Progress& progress) {
  const fs::path file = cache_folder() / "inputs" / short_hash(join(python.command.arguments));
  // A newer Python puts its packages in another folder.
  const auto is_there = [&] {
    return fs::exists(file) && fs::exists(load_json(file).at("packages").get<std::string>());
  };
  fill_cache(file, progress, is_there, [&](const fs::path& work) {
    write_atomically(work, dump_json(inspect(name, python, progress)));
  });
  return load_json(file);
}

}  // namespace

Command Python::with(const Texts& arguments) const {
  Command whole = command;
  append(whole.arguments, arguments);
  return whole;
}

Python find_python(const std::string& name, const std::optional<std::string>& chosen,
                   Progress& progress, Device device) {
  const fs::path adapters = write_adapters(progress);
  auto own = chosen ? chosen : environment(variable_for(name).c_str());
  if (!own) own = environment("HEADROOM_PYTHON");
  Python python;
  if (own) {
    python.command = {{*own, adapters}};
  } else {
    const fs::path interpreter = install_tool(name, device, progress) / "bin/python";
    // ROS 2 and others set PYTHONPATH, whose packages must not replace the pinned ones.
    python.command = {{interpreter, "-E", "-s", adapters},
                      {fmt::format("PATH={}:{}", interpreter.parent_path().string(),
                                   environment("PATH").value_or("/usr/bin:/bin"))}};
  }
  const Json found = own ? inspect(name, python, progress) : inspect_once(name, python, progress);
  found.at("versions").get_to(python.versions);
  python.packages = found.at("packages").get<std::string>();
  return python;
}

}  // namespace headroom
