#include "hardware/software/tools.h"

#include "hardware/software/missing.h"

namespace headroom {
namespace {

constexpr int oldest_compiler = 11;
constexpr int oldest_python_minor = 10;

int64_t version_part(const std::string& version, size_t index) {
  const Texts parts = split(version, '.');
  return index < parts.size() ? parse_integer(parts[index]).value_or(0) : 0;
}

// In a copy of a machine's files no program can be asked, so its folders tell its version.
std::string newest_version_in(const SystemFiles& files, const fs::path& pattern, size_t part) {
  std::string newest;
  for (const fs::path& file : files.glob(pattern)) {
    std::string version = file.parent_path().filename();
    version.erase(0, version.find_first_of("0123456789"));
    if (version_part(version, part) > version_part(newest, part)) newest = version;
  }
  return newest;
}

}  // namespace

FoundTool find_compiler(const SoftwareSearch& search) {
  constexpr const char* piece = "C++ compiler";
  const std::string name =
      search.variable("CMAKE_CXX_COMPILER").value_or(search.variable("CXX").value_or("g++"));
  const auto program = search.program(name);
  if (!program) {
    throw MissingSoftware({piece, fmt::format("There is no {} to compile plug-ins with", name),
                           "sudo apt-get install g++"});
  }
  const std::string version =
      search.is_live() ? search.output_of({*program, "-dumpversion"}).value_or("")
                       : newest_version_in(search.files(), "/usr/lib/gcc/*/*/libstdc++.so", 0);
  if (version_part(version, 0) < oldest_compiler) {
    throw MissingSoftware(
        {piece,
         fmt::format("{} is {}, and plug-ins need version {} or later", name,
                     version.empty() ? "not working" : "version " + version, oldest_compiler),
         "sudo apt-get install g++-12 && export CXX=g++-12"});
  }
  return {*program, version};
}

FoundTool find_base_python(const SoftwareSearch& search, std::optional<int> newest_minor) {
  constexpr const char* install = "sudo apt-get install python3-venv";
  auto program = search.program("python3");
  if (!program)
    throw MissingSoftware({"Python", "There is no python3 to install converters with", install});
  const auto ask = [&](const char* code) { return search.output_of({*program, "-I", "-c", code}); };
  const auto ask_version = [&] {
    return ask("import sys; print(*sys.version_info[:3], sep='.')").value_or("");
  };
  std::string version = search.is_live()
                            ? ask_version()
                            : newest_version_in(search.files(), "/usr/lib/python3.*/os.py", 1);
  const auto unfit = [&, found = version](const std::string& needed) {
    return MissingSoftware(
        {"Python",
         fmt::format("python3 is {}, and {}", found.empty() ? "not working" : found, needed),
         "put another python3 first on PATH, as `conda create -n headroom python=3.12 && conda "
         "activate headroom` does"});
  };
  if (version_part(version, 1) < oldest_python_minor)
    throw unfit(fmt::format("converters need 3.{} or later", oldest_python_minor));
  if (newest_minor && version_part(version, 1) > *newest_minor) {
    version.clear();
    for (int minor = *newest_minor; version.empty() && minor >= oldest_python_minor; --minor) {
      program = search.program(fmt::format("python3.{}", minor));
      if (program) version = ask_version();
    }
    if (version.empty())
      throw unfit(fmt::format("this converter's packages go up to 3.{}", *newest_minor));
  }
  // Debian and Ubuntu have the module venv without the part that puts pip into an environment.
  const bool has_venv =
      search.is_live()
          ? ask("import venv, ensurepip").has_value()
          : !search.files().glob("/usr/lib/python" + version + "/ensurepip/__init__.py").empty();
  if (!has_venv) {
    throw MissingSoftware(
        {"Python's venv", "Python has no venv module to install converters with", install});
  }
  return {*program, version};
}

}  // namespace headroom
