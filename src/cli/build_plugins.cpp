#include "base/plugin.h"
#include "cli/commands.h"
#include "hardware/software/missing.h"
#include "hardware/software/plugin_builder.h"

namespace headroom {
namespace {

std::string build_plugins_usage() {
  return fmt::format(
      "Usage: headroom-build-plugins [NAME...] [-DVARIABLE=VALUE...]\n\n"
      "Builds the plug-ins named, or else each of these whose SDK it finds: {}.\n"
      "They go into {}. Headroom also builds each by itself on first use.\n",
      join(collect(sdks(), &Sdk::plugin)), users_plugin_folder().string());
}

}  // namespace

ExitCode build_plugins_command(const Texts& arguments, Console& console) {
  std::vector<Sdk> named;
  SdkVariables variables;
  for (const std::string& argument : arguments) {
    if (argument == "-h" || argument == "--help") {
      console.print(build_plugins_usage());
      return ExitCode::done;
    }
    if (const size_t equals = argument.find('=');
        argument.starts_with("-D") && contains(argument, "=")) {
      // A later build may start in another folder.
      const std::string value = argument.substr(equals + 1);
      variables[argument.substr(2, std::min(equals, argument.find(':')) - 2)] =
          fs::exists(value) ? fs::absolute(value).string() : value;
    } else if (const Sdk* sdk = sdk_of(argument)) {
      named.push_back(*sdk);
    } else {
      throw InputError("there is no plug-in '{}' to build (see --help)", argument);
    }
  }
  ExitCode status = ExitCode::done;
  for (const Sdk& sdk : named.empty() ? sdks() : named) {
    try {
      const fs::path file = install_plugin(sdk, variables, console);
      console.print(fmt::format("{}: built, as {}\n", sdk.plugin, file.string()));
    } catch (const MissingSoftware& missing) {
      console.print(fmt::format("{}: left out. {}\n", sdk.plugin, missing.what()));
      if (!named.empty()) status = ExitCode::machine_cannot;
    } catch (const MachineError& failure) {
      console.print(fmt::format("{}: failed, {}\n", sdk.plugin, failure.what()));
      status = ExitCode::machine_cannot;
    }
  }
  return status;
}

}  // namespace headroom
