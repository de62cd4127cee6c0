#include "app/remote/address.h"

#include <utility>

#include "base/error.h"

namespace headroom {
namespace {

constexpr std::string_view target_placeholder = "{target}";
constexpr size_t max_target_length = 300;

}  // namespace

void Address::check() const {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("._@:%+[]/-").find(static_cast<char>(c)) != std::string::npos;
  };
  if (target.starts_with('-') || target.size() > max_target_length || !all_of(target, is_plain)) {
    throw InputError(
        "a target is HOST, USER@HOST or ssh://USER@HOST:PORT, not '{}'; ssh's options go in "
        "~/.ssh/config",
        target.substr(0, max_target_length));
  }
  if (launcher.empty()) return;
  const bool has_place = contains(join(launcher), target_placeholder);
  if (has_place && target.empty())
    throw InputError("the launcher has {}, and no target is named", target_placeholder);
  if (!has_place && !target.empty())
    throw InputError("the launcher would ignore the target; say where it goes, as in 'srun -w {}'",
                     target_placeholder);
}

Texts Address::shell_command() const {
  if (launcher.empty()) return {"ssh", "-T", "-o", "RemoteCommand=none", "--", target, "sh"};
  Texts command = launcher;
  for (std::string& word : command) word = replace_all(word, target_placeholder, target);
  command.emplace_back("sh");
  return command;
}

Texts split_launcher(const std::string& text) {
  Texts found;
  bool in_word = false;
  char quote = 0;
  for (const char c : text) {
    if (quote == 0 && std::isspace(static_cast<unsigned char>(c)) != 0) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) found.emplace_back();
    if (quote == 0 ? c == '\'' || c == '"' : c == quote) {
      quote = quote == 0 ? c : '\0';
    } else {
      found.back() += c;
    }
  }
  if (quote != 0) throw InputError("the launcher has a {} that is not closed", quote);
  if (found.empty()) throw InputError("--launcher takes a command, as in 'srun --exclusive'");
  return found;
}

}  // namespace headroom
