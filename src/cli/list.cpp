#include <deque>

#include "app/flow/flow_file.h"
#include "app/scenario/kinds.h"
#include "base/text.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "report/page.h"

namespace headroom {
namespace {

// Returns a scenario's kinds and then a flow's, whose types have all that a file may give them.
const std::vector<BlockKind>& listed_kinds() {
  static const std::vector<BlockKind> all = [] {
    std::vector<BlockKind> kinds = block_kinds();
    kinds.push_back(
        {"flow", "A live pipeline, which is a file of its own.", {&flow::flow_settings()}, ""});
    kinds.push_back(node_kind());
    static std::deque<BlockType> as_written;
    for (BlockKind& kind : kinds) {
      for (const BlockType*& type : kind.types)
        type = &as_written.emplace_back(
            BlockType{type->name, type->summary, kind.parameters_of(*type)});
    }
    return kinds;
  }();
  return all;
}

std::string default_of(const ParameterSpec& spec) {
  const Json& value = spec.default_value;
  if (spec.required) return "required";
  if (value.empty()) return "";
  return value.is_string() ? value.get<std::string>() : dump_json(value);
}

std::string describe(const BlockKind& kind) {
  Table table{{}, {}, 2};
  for (const BlockType* type : kind.types) table.rows.push_back({type->name, type->summary});
  return fmt::format("{}: {}\n{}\n", kind.key, kind.summary, render_text(table));
}

std::string describe(const BlockType& type) {
  std::string text = fmt::format("{}: {}\n\n", type.name, type.summary);
  for (const ParameterSpec& spec : type.parameters) {
    const std::string usual = default_of(spec);
    text +=
        fmt::format("  {} ({}{}{})\n      {}\n", spec.name, describe_type(spec),
                    usual.empty() ? "" : (spec.required ? "; " : "; default "), usual, spec.help);
  }
  return text;
}

// What a preset says otherwise than `first`, which has the same parameters.
std::string differences(const BlockType& type, const BlockType& first) {
  Texts parts;
  for (size_t i = 0; i < type.parameters.size(); ++i) {
    const std::string value = default_of(type.parameters[i]);
    if (value != default_of(first.parameters[i]))
      parts.push_back(
          fmt::format("`{}` {}", type.parameters[i].name, value.empty() ? "unset" : value));
  }
  return join(parts);
}

bool has_same_parameters(const BlockType& a, const BlockType& b) {
  return std::ranges::equal(a.parameters, b.parameters, {}, &ParameterSpec::help,
                            &ParameterSpec::help);
}

// A parameter that an earlier type of the kind has, with the same default, is only named.
std::string reference_of(const BlockKind& kind) {
  std::string text = fmt::format("\n## `{}`\n\n{}\n", kind.key, kind.summary);
  Texts seen;
  for (const BlockType* type : kind.types) {
    const BlockType* first = *find_where(
        kind.types, [&](const BlockType* other) { return has_same_parameters(*type, *other); });
    if (first != type && !type->parameters.empty()) {
      const std::string changed = differences(*type, *first);
      text += fmt::format("\n### {}\n\n{} As `{}`{}.\n", type->name, type->summary, first->name,
                          changed.empty() ? "" : ", with " + changed);
      continue;
    }
    std::string rows;
    Texts as_above;
    for (const ParameterSpec& spec : type->parameters) {
      std::string row = fmt::format("| `{}` | {} | {} | {} |\n", spec.name, describe_type(spec),
                                    default_of(spec), spec.help);
      if (contains(seen, row) && default_of(spec).empty()) {
        as_above.push_back("`" + spec.name + "`");
      } else {
        rows += seen.emplace_back(std::move(row));
      }
    }
    text += fmt::format("\n### {}\n\n{}\n", type->name, type->summary);
    if (!rows.empty())
      text += "\n| Parameter | Type | Default | Meaning |\n|---|---|---|---|\n" + rows;
    if (!as_above.empty()) text += fmt::format("\nAs above: {}.\n", join(as_above));
  }
  return text;
}

std::string describe_named(const std::string& name) {
  Texts names;
  for (const BlockKind& kind : listed_kinds()) {
    if (kind.key == name) return kind.types.size() == 1 ? describe(*kind.types[0]) : describe(kind);
    names.push_back(kind.key);
    for (const BlockType* type : kind.types) {
      if (type->name == name) return describe(*type);
      names.push_back(type->name);
    }
  }
  throw InputError("there is no block '{}'; the nearest is '{}'", name, nearest(name, names));
}

}  // namespace

ExitCode list_command(const ListOptions& options, Console& console) {
  std::string text;
  if (options.schema) {
    text = dump_json(scenario_schema(), 2) + '\n';
  } else if (options.man) {
    text = man_page();
  } else if (!options.completions.empty()) {
    text = completions_for(options.completions);
  } else if (options.markdown) {
    text = "# Blocks and their parameters\n\n`headroom list --markdown` writes this page.\n";
    for (const BlockKind& kind : listed_kinds()) text += reference_of(kind);
  } else if (!options.name.empty()) {
    text = describe_named(options.name);
  } else {
    for (const BlockKind& kind : listed_kinds()) text += describe(kind);
    text += "`headroom list TYPE` shows a type's parameters.\n";
  }
  console.print(text);
  return ExitCode::done;
}

}  // namespace headroom
