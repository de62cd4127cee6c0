
#include <set>

#include "app/kenning/vocabulary.h"
#include "tasks/presets.h"

namespace headroom::kenning {
namespace {

enum class Treatment { alias, refused, ignored };

struct ExtraParameter {
  std::string name;
  Treatment treatment;
  // This is the alias's entry in the table, or else the reason.
  const Node* rule;
};

std::string text_at(const Node& map, const char* key) {
  return map.find(key) != nullptr ? map.find(key)->text : "";
}

Texts texts_at(const Node& map, const char* key) {
  Texts texts;
  if (const Node* list = map.find(key)) {
    for (const Node& item : list->children) texts.push_back(item.text);
  }
  return texts;
}

// A type's own parameter hides an extra one of the same name, as a plug-in's may.
std::vector<ExtraParameter> extras_of(const std::string& kind, const BlockType& type) {
  const auto declares = [&](const std::string& name) {
    return contains(type.parameters, name, &ParameterSpec::name);
  };
  constexpr std::array sections = {std::pair("aliases", Treatment::alias),
                                   std::pair("refused", Treatment::refused),
                                   std::pair("ignored", Treatment::ignored)};
  std::vector<ExtraParameter> extras;
  const Node* groups = vocabulary("parameters").find(kind);
  if (groups == nullptr) return extras;
  for (const Node& group : groups->children) {
    if (!contains(texts_at(group, "types"), type.name) && !declares(text_at(group, "having")))
      continue;
    for (const auto& [section, treatment] : sections) {
      if (group.find(section) == nullptr) continue;
      for (const Node& rule : group.find(section)->children) {
        for (const std::string& name : words(rule.key)) {
          if (!declares(name)) extras.push_back({name, treatment, &rule});
        }
      }
    }
  }
  return extras;
}

// Returns the aliases that the block's text gives a value.
std::vector<ExtraParameter> given_aliases(const std::string& kind, const ReadBlock& read) {
  std::vector<ExtraParameter> extras = extras_of(kind, *read.type);
  std::erase_if(extras, [&](const ExtraParameter& extra) {
    return extra.treatment != Treatment::alias || read.given.find_given(extra.name) == nullptr;
  });
  return extras;
}

ParameterSpec spec_of(const ExtraParameter& extra) {
  const Node& rule = *extra.rule;
  if (extra.treatment != Treatment::alias) {
    const char* verdict = extra.treatment == Treatment::refused ? "Refused. " : "No effect. ";
    return {extra.name, list_of(ValueType::text), verdict + rule.text};
  }
  const std::map<std::string, ValueType> types = {{"", ValueType::text},
                                                  {"boolean", ValueType::boolean},
                                                  {"integer", ValueType::integer},
                                                  {"location", ValueType::location}};
  const ValueType type = types.at(text_at(rule, "type"));
  return {extra.name, rule.find("is_list") != nullptr ? list_of(type) : type,
          fmt::format("Kenning's way to say {}.", text_at(rule, "means")),
          Constraint{texts_at(rule, "choices"), parse_number(text_at(rule, "min")),
                     parse_number(text_at(rule, "max"))}};
}

std::string plain_text(const Json& value) {
  return value.is_string() ? value.get<std::string>() : dump_json(value);
}

// Returns the value that an alias which was given stands for, or null if it sets nothing.
Json meaning_of(const ExtraParameter& alias, const ReadBlock& owner) {
  const Node& rule = *alias.rule;
  const Node& given = *owner.given.find(alias.name);
  if (const Texts parts = texts_at(rule, "list_of"); !parts.empty()) {
    Json list = Json::array();
    for (const std::string& part : parts) {
      const Node* node = owner.given.find_given(part);
      if (node == nullptr) given.fail("{} go together", join(parts, " and "));
      list.push_back(read_value(spec_of(alias), *node));
    }
    return list;
  }
  Json value = read_value(spec_of(alias), given);
  if (value.is_array()) value = Json(value.front());
  const std::string text = plain_text(value);
  if (rule.find("unsupported") != nullptr && text == text_at(rule, "unsupported")) {
    throw MachineError("{}: Headroom does not support {}'s {} {}", given.where, owner.block->type,
                       alias.name, text);
  }
  if (const Node* values = rule.find("values"); values != nullptr && values->find(text) != nullptr)
    return values->find_given(text) != nullptr ? Json(values->find(text)->text) : Json();
  return rule.find("as_list") != nullptr ? Json::array({value}) : value;
}

// It remembers what earlier aliases have set, so that two cannot contradict each other.
class AliasSetter {
 public:
  // `is_chosen` says that the target's present value is the user's, and no default.
  void set(const ExtraParameter& alias, const ReadBlock& owner, Block& target,
           const std::string& name, bool is_chosen) {
    const Json value = meaning_of(alias, owner);
    if (value.is_null()) return;
    const std::string wins = text_at(*alias.rule, "wins");
    const Json present = target.parameters.get<Json>(name);
    const bool is_by_alias = set_.contains({&target, name});
    if (wins == "never" && !present.is_null() && !is_by_alias) return;
    if ((is_chosen || is_by_alias) && wins != "always" && !present.is_null() && present != value) {
      owner.given.find(alias.name)
          ->fail("{} says {}, and {} is {}", alias.name, plain_text(value), name,
                 plain_text(present));
    }
    target.parameters.set(name, value);
    set_.emplace(&target, name);
  }

 private:
  std::set<std::pair<const Block*, std::string>> set_;
};

// Returns whether the user gave the parameter, by its name or by an alias in its own block.
bool is_given(const std::string& kind, const ReadBlock& read, const std::string& name) {
  const auto meaning = [](const ExtraParameter& alias) { return text_at(*alias.rule, "means"); };
  return read.given.find_given(name) != nullptr ||
         contains(given_aliases(kind, read), name, meaning);
}

void apply_own_aliases(const std::string& kind, const ReadBlock& read) {
  AliasSetter setter;
  for (const ExtraParameter& alias : given_aliases(kind, read)) {
    const std::string means = text_at(*alias.rule, "means");
    if (!contains(means, "."))
      setter.set(alias, read, *read.block, means, read.given.find_given(means) != nullptr);
  }
}

bool applies_to(const ExtraParameter& alias, const Block& target, const std::string& name) {
  const Texts tasks = texts_at(*alias.rule, "tasks");
  return target.parameters.declares(name) &&
         (tasks.empty() || contains(tasks, task_of(target).name));
}

}  // namespace

ParameterSpecs written_parameters(const std::string& kind, const BlockType& type) {
  ParameterSpecs specs = type.parameters;
  for (const ExtraParameter& extra : extras_of(kind, type)) specs.push_back(spec_of(extra));
  return specs;
}

Block read_block(const std::string& kind, const BlockType& type, const Node& given, Texts& notes) {
  Json values = read_parameters(written_parameters(kind, type), given, type.name).json();
  for (const ExtraParameter& extra : extras_of(kind, type)) {
    values.erase(extra.name);
    const Node* node = given.find_given(extra.name);
    if (node == nullptr) continue;
    const std::string& reason = extra.rule->text;
    if (extra.treatment == Treatment::ignored)
      notes.push_back(fmt::format("{}: {} has no effect. {}", node->where, extra.name, reason));
    if (extra.treatment == Treatment::refused && lower(node->text) != "false") {
      throw MachineError("{}: Headroom does not support {}'s {}. {}", node->where, type.name,
                         extra.name, reason);
    }
  }
  Block block{type.name, Parameters(std::move(values))};
  apply_own_aliases(kind, {&type, &block, given});
  return block;
}

Texts apply_aliases_between(const std::map<std::string, ReadBlock>& blocks, Texts& notes) {
  AliasSetter setter;
  Texts named;
  for (const auto& [kind, owner] : blocks) {
    for (const ExtraParameter& alias : given_aliases(kind, owner)) {
      const Texts means = split(text_at(*alias.rule, "means"), '.');
      if (means.size() == 1) continue;
      const ReadBlock& target = blocks.at(means[0]);
      if (applies_to(alias, *target.block, means[1])) {
        setter.set(alias, owner, *target.block, means[1], is_given(means[0], target, means[1]));
        named.push_back(join(means, "."));
      } else {
        notes.push_back(fmt::format("{}: {} has no effect. {} says what its model takes.",
                                    owner.given.find(alias.name)->where, alias.name,
                                    target.block->type));
      }
    }
  }
  return named;
}

}  // namespace headroom::kenning
