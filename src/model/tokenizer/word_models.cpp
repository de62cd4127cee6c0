#include "model/tokenizer/word_models.h"

#include <queue>

#include "base/error.h"
#include "base/ranges.h"

namespace headroom::tokenizing {
namespace {

constexpr int64_t max_token_id = 1 << 24;

using Parts = std::vector<WordPart>;

Range whole(std::string_view word) { return {0, static_cast<int32_t>(word.size())}; }

int32_t required_id(const Vocabulary& vocabulary, const std::string& token) {
  const auto id = vocabulary.find(token);
  if (!id) throw InputError("its vocabulary has no {}", token);
  return *id;
}

// Returns a token such as <0x0A> for each byte, or nothing if the vocabulary lacks one of them.
Parts byte_tokens(const Vocabulary& vocabulary, std::string_view text, Range bytes) {
  Parts parts;
  for (const char byte : text) {
    const auto id = vocabulary.find(fmt::format("<0x{:02X}>", static_cast<uint8_t>(byte)));
    if (!id) return {};
    parts.push_back({*id, bytes});
  }
  return parts;
}

// Each part is the longest that the vocabulary has. A word with a part that it lacks is unknown.
WordModel word_piece(const Description& model, const Vocabulary& vocabulary) {
  return [&vocabulary, unknown = required_id(vocabulary, model.at("unk_token")),
          prefix = setting<std::string>(model, "continuing_subword_prefix", "##"),
          max_letters =
              setting<size_t>(model, "max_input_chars_per_word", 100)](std::string_view word) {
    if (word.size() > max_letters && letters_of(word).size() > max_letters)
      return Parts{{unknown, whole(word)}};
    Parts parts;
    for (int32_t start = 0; start < std::ssize(word); start = parts.back().bytes.end) {
      std::string token = start > 0 ? prefix : "";
      token += word.substr(start, vocabulary.longest());
      int32_t end = std::min(whole(word).end, start + vocabulary.longest());
      std::optional<int32_t> id;
      for (; end > start; --end, token.pop_back()) {
        id = vocabulary.find(token);
        if (id) break;
      }
      if (!id) return Parts{{unknown, whole(word)}};
      parts.push_back({*id, {start, end}});
    }
    return parts;
  };
}

class BytePairs {
 public:
  BytePairs(const Description& model, const Vocabulary& vocabulary)
      : vocabulary_(vocabulary),
        prefix_(setting<std::string>(model, "continuing_subword_prefix", "")),
        suffix_(setting<std::string>(model, "end_of_word_suffix", "")),
        fuses_unknown_(setting(model, "fuse_unk", false)),
        falls_back_(setting(model, "byte_fallback", false)),
        prefers_whole_(setting(model, "ignore_merges", false)) {
    if (const auto name = setting<std::string>(model, "unk_token", ""); !name.empty())
      unknown_ = vocabulary.find(name);
    int32_t rank = 0;
    for (const Description& merge : model.at("merges")) {
      // A merge is a list of two tokens, or in older files one text with a space between them.
      std::string left = merge.is_string() ? merge : merge.at(0);
      const std::string right =
          merge.is_string() ? left.substr(left.find(' ') + 1) : merge.at(1).get<std::string>();
      if (merge.is_string()) left = left.substr(0, left.find(' '));
      const std::string both = left + right.substr(std::min(prefix_.size(), right.size()));
      merges_[key_of(required_id(vocabulary, left), required_id(vocabulary, right))] = {
          rank++, required_id(vocabulary, both)};
    }
  }

  Parts operator()(std::string_view word) const {
    if (const auto id = prefers_whole_ ? vocabulary_.find(word) : std::nullopt)
      return {{*id, whole(word)}};
    Parts parts = letters_in(word);
    merge(parts);
    return parts;
  }

 private:
  struct Merge {
    int32_t rank;
    int32_t id;
  };

  static int64_t key_of(int64_t left, int64_t right) { return left << 32 | right; }

  Parts letters_in(std::string_view word) const {
    Parts parts;
    bool was_unknown = false;
    for (const auto& [code, bytes] : letters_of(word)) {
      std::string token = bytes.start > 0 ? prefix_ : "";
      token += word.substr(bytes.start, bytes.end - bytes.start);
      if (bytes.end == std::ssize(word)) token += suffix_;
      const size_t count = parts.size();
      if (const auto id = vocabulary_.find(token)) {
        parts.push_back({*id, bytes});
      } else if (falls_back_) {
        append(parts, byte_tokens(vocabulary_, token, bytes));
      }
      const bool is_unknown = parts.size() == count && unknown_;
      if (is_unknown && was_unknown && fuses_unknown_) {
        parts.back().bytes.end = bytes.end;
      } else if (is_unknown) {
        parts.push_back({unknown_.value_or(0), bytes});
      }
      was_unknown = is_unknown;
    }
    return parts;
  }

  // Joins neighbours in the order of the merges, and the leftmost of equal pairs first.
  void merge(Parts& parts) const {
    constexpr int32_t gone = -1;
    const auto count = static_cast<int32_t>(parts.size());
    // Each part knows the positions of its neighbours.
    std::vector<std::array<int32_t, 2>> links(count);
    for (int32_t i = 0; i < count; ++i) links[i] = {i - 1, i + 1};
    const auto merge_at = [&](int32_t left) -> const Merge* {
      if (left < 0 || parts[left].id == gone || links[left][1] >= count) return nullptr;
      return find_value(merges_, key_of(parts[left].id, parts[links[left][1]].id));
    };
    using Offer = std::pair<int32_t, int32_t>;
    std::priority_queue<Offer, std::vector<Offer>, std::greater<>> offers;
    const auto offer = [&](int32_t left) {
      if (const Merge* found = merge_at(left)) offers.emplace(found->rank, left);
    };
    for (int32_t i = 0; i < count; ++i) offer(i);
    while (!offers.empty()) {
      const auto [rank, left] = offers.top();
      offers.pop();
      const Merge* found = merge_at(left);
      if (found == nullptr || found->rank != rank) continue;
      const int32_t right = links[left][1];
      parts[left] = {found->id, {parts[left].bytes.start, parts[right].bytes.end}};
      parts[right].id = gone;
      links[left][1] = links[right][1];
      if (links[left][1] < count) links[links[left][1]][0] = left;
      offer(links[left][0]);
      offer(left);
    }
    std::erase_if(parts, [](const WordPart& part) { return part.id == gone; });
  }

  const Vocabulary& vocabulary_;
  std::string prefix_;
  std::string suffix_;
  bool fuses_unknown_;
  bool falls_back_;
  bool prefers_whole_;
  std::optional<int32_t> unknown_;
  std::unordered_map<int64_t, Merge> merges_;
};

// Takes the split whose tokens are likeliest together, by Viterbi's algorithm.
class Unigram {
 public:
  Unigram(const Description& model, Vocabulary& vocabulary)
      : vocabulary_(vocabulary),
        unknown_(setting(model, "unk_id", -1)),
        falls_back_(setting(model, "byte_fallback", false)) {
    for (const Description& entry : model.at("vocab")) {
      vocabulary.add(entry.at(0), std::ssize(scores_));
      scores_.push_back(entry.at(1));
    }
    if (scores_.empty() || unknown_ >= std::ssize(scores_))
      throw InputError("its vocabulary is too short");
    // SentencePiece takes an unknown character to be this much less likely than the rarest token.
    unknown_score_ = std::ranges::min(scores_) - 10;
  }

  Parts operator()(std::string_view word) const {
    const Parts path = best_path(word);
    Parts parts;
    for (auto step = path.rbegin(); step != path.rend(); ++step) {
      WordPart part = *step;
      while (part.id == unknown_ && step + 1 != path.rend() && step[1].id == unknown_)
        part.bytes.end = (++step)->bytes.end;
      Parts bytes;
      if (part.id == unknown_ && falls_back_)
        bytes = byte_tokens(vocabulary_,
                            word.substr(part.bytes.start, part.bytes.end - part.bytes.start),
                            part.bytes);
      if (bytes.empty() && part.id < 0)
        throw InputError("the tokenizer has no token for '{}'", word);
      append(parts, bytes.empty() ? Parts{part} : bytes);
    }
    return parts;
  }

 private:
  // Returns the tokens from the last to the first.
  Parts best_path(std::string_view word) const {
    // These are the best total, and its last token, for the word up to each byte.
    std::vector<double> totals(word.size() + 1);
    Parts last(word.size() + 1);
    const auto consider = [&](WordPart part, double score) {
      const auto [start, end] = part.bytes;
      if (last[end].bytes.end != 0 && totals[start] + score <= totals[end]) return;
      totals[end] = totals[start] + score;
      last[end] = part;
    };
    const std::vector<Letter> letters = letters_of(word);
    for (size_t first = 0; first < letters.size(); ++first) {
      const int32_t start = letters[first].bytes.start;
      for (size_t i = first; i < letters.size(); ++i) {
        const int32_t end = letters[i].bytes.end;
        const auto id = vocabulary_.find(word.substr(start, end - start));
        if (id || i == first)
          consider({id.value_or(unknown_), {start, end}}, id ? scores_[*id] : unknown_score_);
        if (end - start >= vocabulary_.longest()) break;
      }
    }
    Parts path;
    for (size_t end = word.size(); end > 0; end = path.back().bytes.start)
      path.push_back(last[end]);
    return path;
  }

  const Vocabulary& vocabulary_;
  int32_t unknown_;
  bool falls_back_;
  std::vector<double> scores_;
  double unknown_score_ = 0;
};

}  // namespace

void Vocabulary::add(const std::string& token, int64_t id) {
  if (id < 0 || id >= max_token_id) throw InputError("the token '{}' has the id {}", token, id);
  if (id >= size()) tokens_.resize(id + 1);
  tokens_[id] = &ids_.insert_or_assign(token, static_cast<int32_t>(id)).first->first;
  longest_ = std::max(longest_, static_cast<int32_t>(token.size()));
}

std::optional<int32_t> Vocabulary::find(std::string_view token) const {
  const int32_t* id = find_value(ids_, token);
  return id != nullptr ? std::optional(*id) : std::nullopt;
}

std::string word_model_type(const Description& model) {
  const char* likely = model.contains("merges")                      ? "BPE"
                       : model.at("vocab").is_array()                ? "Unigram"
                       : model.contains("continuing_subword_prefix") ? "WordPiece"
                                                                     : "WordLevel";
  return setting<std::string>(model, "type", likely);
}

WordModel make_word_model(const Description& model, Vocabulary& vocabulary) {
  const std::string type = word_model_type(model);
  if (type == "Unigram") return Unigram(model, vocabulary);
  for (const auto& [token, id] : model.at("vocab").items()) vocabulary.add(token, id);
  if (type == "WordPiece") return word_piece(model, vocabulary);
  if (type == "BPE") return BytePairs(model, vocabulary);
  if (type != "WordLevel") throw InputError("Headroom does not know the model {}", type);
  return [&vocabulary,
          unknown = required_id(vocabulary, model.at("unk_token"))](std::string_view word) {
    return Parts{{vocabulary.find(word).value_or(unknown), whole(word)}};
  };
}

}  // namespace headroom::tokenizing
