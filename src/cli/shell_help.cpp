#include "app/scenario/kinds.h"
#include "base/text.h"
#include "cli/arguments.h"

namespace headroom {
namespace {

struct FlagHelp {
  std::string name;
  std::string help;
  bool takes_value;
};

struct CommandHelp {
  std::string name;
  std::string help;
  // Those with no dashes are positional.
  std::vector<FlagHelp> flags = {};
};

std::vector<CommandHelp> declared_commands() {
  CLI::App app;
  AllOptions options;
  declare_arguments(app, options);
  std::vector<CommandHelp> commands;
  for (const CLI::App* command : std::as_const(app).get_subcommands({})) {
    CommandHelp& found =
        commands.emplace_back(CommandHelp{command->get_name(), command->get_description()});
    for (const CLI::Option* option : command->get_options()) {
      if (option->get_name() == "--help") continue;
      const std::string name =
          option->get_lnames().empty() ? option->get_name() : "--" + option->get_lnames()[0];
      found.flags.push_back(
          {name, option->get_description(), option->get_items_expected_max() > 0});
    }
  }
  return commands;
}

// Flags whose values are names that Headroom knows.
std::map<std::string, Texts> known_values() {
  std::map<std::string, Texts> values = {{"--device", {"cpu", "cuda"}}, {"--platform", {"host"}}};
  for (const BlockType* preset : block_kind("model_wrapper").types)
    values["--preset"].push_back(preset->name);
  const Catalog catalog;
  for (const PlatformDefinition& platform : catalog.all())
    values["--platform"].push_back(platform.info.name);
  // Users' own names would be shell text.
  for (auto& [flag, names] : values) {
    std::erase_if(names, [](const std::string& name) {
      return !all_of(name,
                     [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '-'; });
    });
  }
  return values;
}

std::string roff(const std::string& text) {
  return "\\&" + replace_all(replace_all(text, "\\", "\\e"), "-", "\\-");
}

// Where nothing is offered, bash falls back on files.
std::string bash_completions() {
  Texts names;
  std::string by_command;
  for (const CommandHelp& command : declared_commands()) {
    Texts flags = {"--help"};
    for (const FlagHelp& flag : command.flags) {
      if (flag.name.starts_with("--")) flags.push_back(flag.name);
    }
    by_command += fmt::format("      {}) words='{}' ;;\n", names.emplace_back(command.name),
                              join(flags, " "));
  }
  std::string by_flag;
  for (const auto& [flag, values] : known_values())
    by_flag += fmt::format("      {}) words='{}' ;;\n", flag, join(values, " "));
  return fmt::format(R"(_headroom() {{
  local current=${{COMP_WORDS[COMP_CWORD]}} words=
  if ((COMP_CWORD == 1)); then
    words='{} --help --version'
  elif [[ $current == -* ]]; then
    case ${{COMP_WORDS[1]}} in
{}    esac
  else
    case ${{COMP_WORDS[COMP_CWORD - 1]}} in
{}    esac
  fi
  COMPREPLY=($(compgen -W "$words" -- "$current"))
}}
complete -o default -F _headroom headroom
)",
                     join(names, " "), by_command, by_flag);
}

std::string zsh_completions() {
  const auto quoted = [](const std::string& text) {
    return "'" + replace_all(text, "'", R"('\'')") + "'";
  };
  const auto values = known_values();
  std::string names;
  std::string by_command;
  for (const CommandHelp& command : declared_commands()) {
    names += "    " + quoted(command.name + ":" + command.help) + "\n";
    by_command += fmt::format("  {}) _arguments", command.name);
    for (const FlagHelp& flag : command.flags) {
      if (!flag.name.starts_with("--")) continue;
      const std::string value = values.contains(flag.name)
                                    ? fmt::format(":name:({})", join(values.at(flag.name), " "))
                                    : ":value:_files";
      by_command += " \\\n    " +
                    quoted(fmt::format("*{}[{}]{}", flag.name, replace_all(flag.help, "]", "\\]"),
                                       flag.takes_value ? value : ""));
    }
    by_command += " '*:file:_files' ;;\n";
  }
  return fmt::format(R"(#compdef headroom
if ((CURRENT == 2)); then
  local -a names=(
{}  )
  _describe command names
  return
fi
shift words
((CURRENT--))
case $words[1] in
{}esac
)",
                     names, by_command);
}

std::string fish_completions() {
  const auto quoted = [](const std::string& text) {
    return "'" + replace_all(replace_all(text, "\\", "\\\\"), "'", "\\'") + "'";
  };
  const auto values = known_values();
  std::string script;
  for (const CommandHelp& command : declared_commands()) {
    script += fmt::format("complete -c headroom -f -n __fish_use_subcommand -a {} -d {}\n",
                          command.name, quoted(command.help));
    for (const FlagHelp& flag : command.flags) {
      if (!flag.name.starts_with("--")) continue;
      const std::string value =
          values.contains(flag.name) ? " -x -a " + quoted(join(values.at(flag.name), " ")) : " -r";
      script += fmt::format(
          "complete -c headroom -n '__fish_seen_subcommand_from {}' -l {}{} -d {}\n", command.name,
          flag.name.substr(2), flag.takes_value ? value : "", quoted(flag.help));
    }
  }
  return script;
}

}  // namespace

std::string man_page() {
  std::string page = ".TH HEADROOM 1 \"\" \"Headroom " HEADROOM_VERSION R"(" "User Commands"
.SH NAME
headroom \- optimize, benchmark and run AI models on edge devices
.SH SYNOPSIS
.B headroom
.I command
.RI [ arguments ]
.SH COMMANDS
)";
  for (const CommandHelp& command : declared_commands()) {
    page += fmt::format(".SS {}\n{}.\n", command.name, roff(command.help));
    if (command.name == "optimize" || command.name == "test") {
      page += "Its flags are those of run, without those for suites and programs.\n";
      continue;
    }
    for (const FlagHelp& flag : command.flags) {
      page += fmt::format(".TP\n\\fB{}\\fR{}\n{}\n", roff(flag.name),
                          flag.takes_value && flag.name.starts_with("--") ? " \\fIvalue\\fR" : "",
                          roff(flag.help));
    }
  }
  return page + R"(.SH EXIT STATUS
0 done, 1 a limit was missed or the result is invalid, 2 bad input, 3 this machine cannot, 70 a bug.
.SH SEE ALSO
The manual is in share/doc/headroom of the installation.
)";
}

std::string completions_for(const std::string& shell) {
  return shell == "bash"  ? bash_completions()
         : shell == "zsh" ? zsh_completions()
                          : fish_completions();
}

}  // namespace headroom
