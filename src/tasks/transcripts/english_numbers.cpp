#include "tasks/transcripts/english_numbers.h"

#include <fmt/format.h>

#include <map>
#include <utility>

namespace headroom {
namespace {

constexpr std::string_view decimal_digits = "0123456789";
// No sum or product below overflows with a number of this many digits.
constexpr size_t most_digits = 15;

struct NumberWord {
  int64_t value = 0;
  // This is "s" for a plural, and "st", "nd", "rd" or "th" for an ordinal.
  std::string suffix = {};

  bool is_scale() const { return value >= 100; }
  bool is_tens() const { return value >= 20 && value < 100 && suffix.empty(); }
  bool is_small() const { return value > 0 && value < 20 && suffix.empty(); }
};

std::map<std::string, NumberWord> list_number_words() {
  std::map<std::string, NumberWord> all = {
      {"o", {0}},           {"oh", {0}},           {"zero", {0}},        {"zeroth", {0, "th"}},
      {"first", {1, "st"}}, {"second", {2, "nd"}}, {"third", {3, "rd"}}, {"fifth", {5, "th"}},
      {"sixes", {6, "s"}},  {"eighth", {8, "th"}}, {"ninth", {9, "th"}}, {"twelfth", {12, "th"}}};
  const auto add = [&](const std::string& name, int64_t value) {
    const std::string stem = name.ends_with('y') ? name.substr(0, name.size() - 1) + "ie" : name;
    all[name] = {value};
    all[stem + "s"] = {value, "s"};
    if (value > 3) all[stem + "th"] = {value, "th"};
  };
  int64_t value = 0;
  for (const std::string& name :
       words("one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
             "fifteen sixteen seventeen eighteen nineteen twenty"))
    add(name, ++value);
  for (const std::string& name : words("thirty forty fifty sixty seventy eighty ninety hundred"))
    add(name, value += 10);
  value = 1;
  for (const std::string& name : words("thousand million billion trillion"))
    add(name, value *= 1000);
  return all;
}

const NumberWord* number_word(const std::string& word) {
  static const auto all = list_number_words();
  return find_value(all, word);
}

bool is_numeral(std::string_view word) {
  const Texts parts = split(word, '.');
  return !word.empty() && parts.size() <= 2 && all_of(parts, [](const std::string& part) {
    return !part.empty() && part.find_first_not_of(decimal_digits) == std::string::npos;
  });
}

const std::map<std::string, std::string> currency_signs = {
    {"dollar", "$"}, {"dollars", "$"}, {"pound", "£"}, {"pounds", "£"},
    {"euro", "€"},   {"euros", "€"},   {"cent", "¢"},  {"cents", "¢"}};
const std::map<std::string, std::string> number_signs = {
    {"minus", "-"}, {"negative", "-"}, {"plus", "+"}, {"positive", "+"}};

// Returns the sign of a currency that the word starts with, or "".
std::string currency_of(std::string_view word) {
  const auto* entry =
      find_where(currency_signs, [&](const auto& one) { return word.starts_with(one.second); });
  return entry != nullptr ? entry->second : "";
}

// Reads words one by one, and holds a number until a word comes that cannot belong to it.
class NumberReader {
 public:
  explicit NumberReader(Texts words) : words_(std::move(words)) {}

  Texts read() && {
    for (; at_ < words_.size(); ++at_) {
      if (take(words_[at_])) continue;
      end_number();
      read_.push_back(words_[at_]);
    }
    end_number();
    return std::move(read_);
  }

 private:
  std::string word_at(size_t at) const { return at < words_.size() ? words_[at] : ""; }

  bool take(const std::string& word) {
    const std::string currency = currency_of(word);
    if (is_numeral(word.substr(currency.size()))) {
      take_numeral(currency, word.substr(currency.size()));
      return true;
    }
    const NumberWord* number = number_word(word);
    if (number == nullptr) return take_before_number(word) || take_after_number(word);
    if (number->is_scale()) {
      multiply(number->value);
    } else {
      add(number->value);
    }
    if (!number->suffix.empty()) end_number(number->suffix);
    return true;
  }

  bool take_before_number(const std::string& word) {
    const NumberWord* next = number_word(word_at(at_ + 1));
    if (next == nullptr && !is_numeral(word_at(at_ + 1))) return false;
    const bool is_plain = next != nullptr && next->suffix.empty() && !next->is_scale();
    if (const std::string* sign = find_value(number_signs, word)) {
      end_number();
      sign_ = *sign;
    } else if (word == "point" && (is_plain || next == nullptr)) {
      spell(".");
    } else if ((word == "double" || word == "triple") && is_plain && !next->is_tens()) {
      for (int i = word == "double" ? 2 : 3; i > 0; --i) spell(std::to_string(next->value));
      ++at_;
    } else {
      const NumberWord* before = number_word(word_at(at_ - 1));
      return word == "and" && before != nullptr && before->is_scale() && before->suffix.empty();
    }
    return true;
  }

  bool take_after_number(const std::string& word) {
    if (digits_.empty()) return false;
    if (const std::string* sign = find_value(currency_signs, word)) {
      sign_ = *sign;
      end_number();
    } else if (word == "percent" || (word == "per" && word_at(at_ + 1) == "cent")) {
      at_ += word == "per" ? 1 : 0;
      end_number("%");
    } else if (word == "and" && word_at(at_ + 1) == "a" && word_at(at_ + 2) == "half" &&
               is_count_) {
      spell(".5");
      at_ += 2;
    } else {
      return false;
    }
    return true;
  }

  void take_numeral(const std::string& currency, const std::string& numeral) {
    if (digits_.ends_with('.')) return spell(numeral);
    end_number();
    if (!currency.empty()) sign_ = currency;
    const auto whole = numeral.size() <= most_digits ? parse_integer(numeral) : std::nullopt;
    whole ? count(*whole) : spell(numeral);
  }

  // A count can be added to, as "twenty" is by "one". Digits that were spelt out only grow longer.
  void count(int64_t value) {
    digits_ = std::to_string(value);
    is_count_ = digits_.size() <= most_digits;
  }
  void spell(const std::string& digits) {
    digits_ += digits;
    is_count_ = false;
  }

  void add(int64_t value) {
    const NumberWord* before = number_word(word_at(at_ - 1));
    const bool follows_small = before != nullptr && before->is_small();
    if (value == 0) return spell("0");
    if (digits_.empty()) return count(value);
    if (is_count_ && !follows_small && digits_.ends_with(value < 10 ? "0" : "00"))
      return count(std::stoll(digits_) + value);
    // The last word of "nineteen sixty five" takes the place of a zero.
    if (value < 10 && before != nullptr && before->is_tens()) digits_.pop_back();
    spell(std::to_string(value));
  }

  void multiply(int64_t scale) {
    if (is_count_ && !digits_.empty()) {
      // In "one million two thousand", the scale is only of what came after the last one.
      const int64_t value = std::stoll(digits_);
      if (value % 1000 != 0) return count(value / 1000 * 1000 + value % 1000 * scale);
    }
    const size_t point = std::min(digits_.find('.'), digits_.size());
    const std::string decimals = digits_.substr(std::min(point + 1, digits_.size()));
    const size_t zeros = std::to_string(scale).size() - 1;
    if (is_numeral(digits_.starts_with('.') ? "0" + digits_ : digits_) &&
        decimals.size() <= zeros && point + zeros <= most_digits) {
      return count(std::stoll(digits_.substr(0, point) + decimals +
                              std::string(zeros - decimals.size(), '0')));
    }
    end_number();
    count(scale);
  }

  void end_number(const std::string& suffix = "") {
    if (digits_.empty()) return;
    std::string digits = std::exchange(digits_, "");
    std::string sign = std::exchange(sign_, "");
    if (sign == "¢" && digits.size() <= 2 && is_numeral(digits) && add_cents(digits)) return;
    if (!currency_of(sign).empty() && digits.starts_with("0.") && digits.size() == 4) {
      sign = "¢";
      digits = digits.substr(digits[2] == '0' ? 3 : 2);
    }
    // A lone "one" is more often a pronoun than a number.
    if (digits == "1" && sign.empty() && (suffix.empty() || suffix == "s")) digits = "one";
    read_.push_back(sign + digits + suffix);
  }

  // Joins cents to a whole amount that came just before them.
  bool add_cents(const std::string& cents) {
    const size_t back = !read_.empty() && read_.back() == "and" ? 2 : 1;
    if (read_.size() < back) return false;
    const std::string& amount = read_[read_.size() - back];
    const std::string currency = currency_of(amount);
    if (currency.empty() || currency == "¢" || contains(amount, ".") ||
        !is_numeral(amount.substr(currency.size())))
      return false;
    read_.resize(read_.size() - back + 1);
    read_.back() += fmt::format(".{:0>2}", cents);
    return true;
  }

  Texts words_;
  size_t at_ = 0;
  Texts read_;
  std::string sign_;
  std::string digits_;
  bool is_count_ = false;
};

// Parts letters from digits, as in "mp3", but keeps the ending of "21st" and "1960s".
Texts words_and_numerals(std::string_view text) {
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  const auto is_letter = [](char c) { return c >= 'a' && c <= 'z'; };
  std::string spaced = " ";
  for (const char c : text) {
    if ((is_digit(c) && is_letter(spaced.back())) || (is_letter(c) && is_digit(spaced.back())))
      spaced += ' ';
    spaced += c;
  }
  Texts result;
  for (const std::string& word : words(spaced)) {
    if (!result.empty() && is_digit(result.back().back()) &&
        contains(Texts{"st", "nd", "rd", "th", "s"}, word)) {
      result.back() += word;
    } else {
      result.push_back(word);
    }
  }
  return result;
}

}  // namespace

Texts with_numbers_as_digits(std::string_view text) {
  return NumberReader(words_and_numerals(text)).read();
}

}  // namespace headroom
