#include "base/secrets.h"

#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/environment.h"
#include "base/files.h"

namespace headroom {
namespace {

constexpr std::string_view mask = "***";
constexpr auto npos = std::string::npos;

bool is_among(std::string_view word, std::initializer_list<std::string_view> list) {
  return contains(list, word);
}

bool is_name_character(unsigned char c) {
  return std::isalnum(c) != 0 || c == '_' || c == '-' || c == '.';
}

// Splits "--hfToken" and "HF_TOKEN" alike into "hf" and "token".
Texts words_of_name(std::string_view name) {
  std::string spaced;
  for (const unsigned char c : name) {
    if (std::isupper(c) != 0 && !spaced.empty() &&
        std::islower(static_cast<unsigned char>(spaced.back())) != 0)
      spaced += ' ';
    spaced += std::isalpha(c) != 0 ? static_cast<char>(c) : ' ';
  }
  return words(lower(spaced));
}

// The last word decides as a rule, so that `max_tokens` and `token_file` stay readable.
bool names_secret(std::string_view name) {
  const Texts parts = words_of_name(name);
  if (parts.empty()) return false;
  const std::string& last = parts.back();
  if (is_among(last, {"file", "path", "dir", "stdin", "env", "name"})) return false;
  for (const std::string_view ending : {"token", "passwd", "passcode", "apikey", "accesskey",
                                        "authkey", "privatekey", "authorization", "cookie"}) {
    if (last.ends_with(ending)) return true;
  }
  return is_among(last,
                  {"pw", "pwd", "oauth", "bearer", "cookies", "creds", "jwt", "otp", "psk"}) ||
         (last == "key" && parts.size() > 1 &&
          is_among(parts[parts.size() - 2], {"api", "access", "auth", "private"})) ||
         any_of(parts, [](const std::string& part) {
           return contains(part, "password") || contains(part, "passphrase") ||
                  part.ends_with("secret") || part == "secretkey" || part.starts_with("credential");
         });
}

// A tensor of a model may well be called `key`, but a program's flag of that name holds a secret.
bool may_name_secret(std::string_view name) {
  const Texts parts = words_of_name(name);
  return names_secret(name) ||
         (!parts.empty() && is_among(parts.back(), {"key", "pass", "auth", "pat", "signature"}));
}

size_t find_or_end(const std::string& text, const char* characters, size_t from) {
  return std::min(text.find_first_of(characters, from), text.size());
}

void mask_urls(std::string& text) {
  for (size_t at = text.find("://"); at != npos; at = text.find("://", at)) {
    // These schemes use '@' and ':' for revisions and owners, and carry no credentials.
    const std::string_view before(text.data(), at);
    const bool has_credentials = !before.ends_with("hf") && !before.ends_with("file");
    at += 3;
    if (!has_credentials) continue;
    // A password typed without escapes may hold '/', '?' or '#': then it ends at the last '@'.
    const size_t host_end = find_or_end(text, "/ \n", at);
    const size_t colon = text.find(':', at);
    const bool loose_password =
        colon < host_end && !parse_integer(text.substr(colon + 1, host_end - colon - 1)) &&
        text.find('@', at) > host_end && !text.substr(0, at).ends_with("gh://");
    const size_t sign = text.rfind('@', loose_password ? find_or_end(text, " \n", at) : host_end);
    if (sign != npos && sign >= at) text.replace(at, sign - at, mask);

    const size_t end = find_or_end(text, "# \n'\"", at);
    if (const size_t query = text.find('?', at); query < end) {
      text.replace(query + 1, end - query - 1, mask);
    }
  }
}

// Returns the name that stands before the sign at `at`, past spaces and a closing quote.
std::string_view name_before(std::string_view text, size_t at) {
  constexpr size_t longest_name = 200;
  text = text.substr(at - std::min(at, longest_name), std::min(at, longest_name));
  text = text.substr(0, text.find_last_not_of(" \\'\"") + 1);
  size_t start = text.size();
  while (start > 0 && is_name_character(text[start - 1])) --start;
  return text.substr(start);
}

// Masks what follows `sign` after a name that `is_secret` picks: up to its closing quote, or else
// to one of `ends`.
void mask_values(std::string& text, char sign, const char* ends,
                 bool (*is_secret)(std::string_view)) {
  for (size_t at = text.find(sign); at != npos; at = text.find(sign, at)) {
    const bool is_comparison = text.compare(at, 2, "==") == 0;
    const bool is_masked = !is_comparison && is_secret(name_before(text, at));
    at += is_comparison ? 2 : 1;
    if (!is_masked) continue;
    at = std::min(text.find_first_not_of(" \\", at), text.size());
    const bool is_quoted = at < text.size() && (text[at] == '"' || text[at] == '\'');
    const size_t end = is_quoted ? std::min(text.find(text[at], at + 1), text.size())
                                 : find_or_end(text, ends, at);
    if (is_quoted) ++at;
    if (end > at) text.replace(at, end - at, mask);
  }
}

bool has_any(std::string_view text, int (*is_of_class)(int)) {
  return any_of(text, [&](unsigned char c) { return is_of_class(c) != 0; });
}

// These are the beginnings that services give their tokens, so that scanners can find them.
void mask_known_tokens(std::string& text) {
  constexpr size_t shortest = 20;
  for (const std::string_view start :
       {"hf_", "ghp_", "gho_", "ghs_", "ghu_", "github_pat_", "glpat-", "sk-", "nvapi-", "xoxb-",
        "xoxp-", "AKIA", "ASIA", "AIza", "eyJ"}) {
    for (size_t at = text.find(start); at != npos; at = text.find(start, at + 1)) {
      if (at > 0 && (is_name_character(text[at - 1]) || text[at - 1] == '/')) continue;
      size_t end = at;
      while (end < text.size() && is_name_character(text[end]) &&
             (text[end] != '.' || start == "eyJ"))
        ++end;
      const std::string token = text.substr(at, end - at);
      // A file's name has short words between its separators, and a token has a long one.
      const bool has_long_word =
          any_of(words(replace_all(replace_all(token, "_", " "), "-", " ")),
                 [](const std::string& word) { return word.size() >= shortest - 4; });
      if (token.size() >= shortest && has_long_word) text.replace(at, token.size(), mask);
    }
  }
}

bool looks_random(const std::string& word) {
  constexpr size_t shortest = 24;
  constexpr size_t shortest_in_hexadecimal = 32;
  if (word.size() >= shortest_in_hexadecimal &&
      word.find_first_not_of("0123456789abcdefABCDEF") == npos)
    return true;
  const bool is_base64 =
      all_of(word, [](unsigned char c) { return std::isalnum(c) != 0 || c == '+' || c == '='; });
  return word.size() >= shortest && is_base64 && has_any(word, isupper) && has_any(word, islower) &&
         has_any(word, isdigit);
}

bool is_file(const std::string& word) {
  std::error_code absent;
  return fs::exists(word, absent);
}

// Other programs give these letters other meanings.
bool is_password_flag(const std::string& flag, const Texts& command) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 7> flags = {
      {{"sshpass", "-p"},
       {"mysql", "-p"},
       {"mariadb", "-p"},
       {"mongo", "-p"},
       {"login", "-p"},
       {"mosquitto", "-P"},
       {"redis", "-a"}}};
  return any_of(flags, [&](const auto& known) {
    return known.second == flag && any_of(command, [&](const std::string& word) {
             return word.substr(word.rfind('/') + 1).starts_with(known.first);
           });
  });
}

bool is_secret_after(const std::string& before, const std::string& word, const Texts& command) {
  if (word.starts_with("--") || !all_of(before, is_name_character)) return false;
  if (may_name_secret(before) || is_password_flag(before, command)) return true;
  // A count, a port, a path or a prompt is what -p stands for at least as often.
  return lower(before) == "-p" && word.find_first_not_of("0123456789:,.") != npos &&
         word.find_first_of(" /") == npos && !word.starts_with('-') && !is_file(word);
}

// As in curl's `-u USER:PASSWORD`, but not Docker's `-u 1000:1000`.
bool is_login(const std::string& flag, const std::string& value) {
  const Texts parts = words_of_name(flag);
  return flag.starts_with('-') && !parts.empty() &&
         is_among(parts.back(), {"u", "user", "login"}) && contains(value, ":") &&
         value.find_first_not_of("0123456789:") != npos;
}

// Applies `redact_command` to the words of a script, and leaves the rest of its text as it is.
std::string redact_script(std::string script) {
  std::vector<size_t> starts;
  Texts found;
  constexpr const char* gaps = " \t\n";
  for (size_t at = script.find_first_not_of(gaps); at != npos;
       at = script.find_first_not_of(gaps, at)) {
    const char first = script[at];
    const size_t closing = first == '"' || first == '\'' ? script.find(first, at + 1) : npos;
    const size_t start = closing != npos ? at + 1 : at;
    const size_t end = closing != npos ? closing : find_or_end(script, gaps, at);
    starts.push_back(start);
    found.push_back(script.substr(start, end - start));
    at = closing != npos ? end + 1 : end;
  }
  const Texts masked = redact_command(found);
  for (size_t i = found.size(); i-- > 0;) script.replace(starts[i], found[i].size(), masked[i]);
  return script;
}

std::string redact_argument(const std::string& before, std::string word, const Texts& command) {
  if (is_secret_after(before, word, command) || (looks_random(word) && !is_file(word)))
    return std::string(mask);
  if (is_login(before, word)) return word.substr(0, word.find(':') + 1).append(mask);
  if (const std::string flag = word.substr(0, 2);
      word.size() > 2 && is_password_flag(flag, command))
    return flag + std::string(mask);
  // The value in one word of NAME=VALUE may hold anything.
  const size_t gap = word.find_first_of(" \t\n");
  for (size_t sign = word.find('='); sign < gap; sign = word.find('=', sign + 1)) {
    const std::string value = word.substr(sign + 1);
    if (value.starts_with('=')) break;
    if (may_name_secret(name_before(word, sign)) || looks_random(value) ||
        is_login(word.substr(0, sign), value))
      return redact(word.substr(0, sign)).append("=").append(mask);
  }
  word = redact(word);
  mask_values(word, ':', "\n'\"", may_name_secret);
  return word.find_first_of(" \t\n") == npos ? word : redact_script(word);
}

Texts secrets_in_environment() {
  constexpr size_t shortest = 6;
  Texts secrets;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    const std::string_view value = variable.substr(variable.find('=') + 1);
    if (value.size() >= shortest && !value.starts_with('/') &&
        may_name_secret(variable.substr(0, variable.find('='))))
      secrets.emplace_back(value);
  }
  return secrets;
}

}  // namespace

std::string redact(std::string_view text) {
  std::string result(text);
  mask_urls(result);
  mask_values(result, '=', " \n,;&'\"", names_secret);
  mask_known_tokens(result);
  if (const auto token = environment("HF_TOKEN"); token && token->size() > mask.size()) {
    for (size_t at = result.find(*token); at != npos; at = result.find(*token, at + mask.size())) {
      result.replace(at, token->size(), mask);
    }
  }
  return result;
}

Texts redact_command(const Texts& arguments) {
  const Texts secrets = secrets_in_environment();
  Texts result;
  for (size_t i = 0; i < arguments.size(); ++i) {
    std::string word = arguments[i];
    for (const std::string& secret : secrets) word = replace_all(word, secret, mask);
    result.push_back(redact_argument(i > 0 ? arguments[i - 1] : "", word, arguments));
  }
  return result;
}

Json redact_json(const Json& value) {
  if (value.is_string()) return redact(value.get_ref<const std::string&>());
  if (!value.is_structured()) return value;
  Json result = value;
  for (const auto& item : result.items()) {
    const bool secret = item.value().is_string() && names_secret(item.key());
    item.value() = secret ? Json(mask) : redact_json(item.value());
  }
  return result;
}

}  // namespace headroom
