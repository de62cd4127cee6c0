#include "optimize/fidelity/answer_changes.h"

#include <cmath>
#include <numeric>

#include "base/stats/descriptive.h"
#include "media/objects/mask.h"
#include "optimize/fidelity/quality_drop.h"
#include "tasks/transcripts/edit_distance.h"
#include "tasks/transcripts/normalizer.h"

namespace headroom {
namespace {

// NMS may keep a neighbour in an object's place, which overlaps it by about this much.
constexpr double least_overlap = 0.65;
// The IoU of anything smaller changes much with a single pixel.
constexpr double least_area = 64;

struct Tally {
  int64_t clear = 0;
  int64_t changed = 0;
  std::vector<double> overlaps;
  std::vector<double> cosines;

  void add(bool is_changed) {
    ++clear;
    changed += is_changed ? 1 : 0;
  }
};

bool has_same_class(const Result& a, const Result& b) {
  return a.objects.empty() ? b.objects.empty()
                           : !b.objects.empty() && a.objects[0].label == b.objects[0].label;
}

// A class is clear if it is twice as likely as the next.
void compare_classes(const Result& expected, const Result& found, Tally& tally) {
  const std::vector<Object>& top = expected.objects;
  if (top.size() > 1 && top[0].score >= 2 * top[1].score)
    tally.add(!has_same_class(expected, found));
}

// This is COCO's OKS with a middling sigma, over the keypoints that `a` is sure of.
double keypoint_similarity(const Object& a, const Object& b) {
  constexpr double sigma = 0.06;
  if (a.keypoints.size() != b.keypoints.size()) return 0;
  double sum = 0;
  int count = 0;
  for (size_t i = 0; i < a.keypoints.size(); ++i) {
    const Keypoint& one = a.keypoints[i];
    const Keypoint& other = b.keypoints[i];
    if (one.score < clear_score) continue;
    const double apart = std::hypot(one.x - other.x, one.y - other.y);
    if (other.score >= one.score / 2)
      sum += std::exp(-apart * apart / (8 * sigma * sigma * a.box.area()));
    ++count;
  }
  return count > 0 ? sum / count : 1;
}

double similarity(const Object& a, const Object& b) {
  if (a.label != b.label || b.score < a.score / 2) return 0;
  if (a.mask.runs.empty()) return std::min(iou(a.box, b.box), keypoint_similarity(a, b));
  const bool is_comparable =
      !b.mask.runs.empty() && a.mask.width == b.mask.width && a.mask.height == b.mask.height;
  return is_comparable ? iou(a.mask, b.mask) : 0;
}

// Returns the best similarity in `others` for each confident object. One without a counterpart is
// left out if it was near the end of its list.
std::vector<double> best_matches(const Result& own, const Result& others, double least_score) {
  std::vector<double> matches;
  for (const Object& object : own.objects) {
    const double size =
        object.mask.runs.empty() ? object.box.area() : static_cast<double>(area(object.mask));
    if (object.score < clear_score || size < least_area) continue;
    double best = 0;
    for (const Object& other : others.objects) best = std::max(best, similarity(object, other));
    if (best >= least_overlap ||
        is_safe_from_cut(object.score, own.objects.size(), own.objects.back().score, least_score))
      matches.push_back(best);
  }
  return matches;
}

// An object that appears from nowhere is a changed answer too. One that only moved counts once.
void compare_objects(const Result& expected, const Result& found, double least_score,
                     Tally& tally) {
  const auto is_missed = [](double best) { return best < least_overlap; };
  const std::vector<double> kept = best_matches(expected, found, least_score);
  for (const double best : kept) {
    tally.add(is_missed(best));
    if (!is_missed(best)) tally.overlaps.push_back(best);
  }
  const auto invented = count_if(best_matches(found, expected, least_score), is_missed);
  for (auto count = count_if(kept, is_missed); count < invented; ++count) tally.add(true);
}

// A small region comes and goes with rounding, so the picture's pixels count and not its classes.
void compare_regions(const Result& expected, const Result& found, Tally& tally) {
  constexpr double least_agreement = 0.8;
  double all = 0;
  double same = 0;
  for (const Object& region : expected.objects) {
    all += static_cast<double>(area(region.mask));
    if (const auto* other = find_in(found.objects, region.label, &Object::label))
      same += static_cast<double>(overlap(region.mask, other->mask));
  }
  if (all == 0) return;
  tally.add(same / all < least_agreement);
  tally.overlaps.push_back(same / all);
}

// An entity that the other model lacks, or marks otherwise, is a changed answer. One that only
// moved counts once.
void compare_spans(const Result& expected, const Result& found, Tally& tally) {
  const auto count_clear = [](const Result& own, const Result& other, bool only_missed) {
    return count_if(own.objects, [&](const Object& one) {
      const auto is_same = [&](const Object& two) {
        return one.label == two.label && one.span->start == two.span->start &&
               one.span->end == two.span->end;
      };
      return one.score >= 2.0 / 3 && (!only_missed || none_of(other.objects, is_same));
    });
  };
  const int64_t lost = count_clear(expected, found, true);
  const int64_t changed = std::max(lost, count_clear(found, expected, true));
  tally.clear += count_clear(expected, found, false) - lost + changed;
  tally.changed += changed;
}

// Two texts of like meaning have a cosine of about 0.9, so an embedding must stay closer than that.
void compare_embeddings(std::span<const float> expected, std::span<const float> found,
                        Tally& tally) {
  const auto dot = [](auto a, auto b) {
    return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
  };
  const double norms = std::sqrt(dot(expected, expected) * dot(found, found));
  const double cosine =
      expected.size() == found.size() && norms > 0 ? dot(expected, found) / norms : 0;
  if (dot(expected, expected) == 0) return;
  tally.add(cosine < 0.9);
  tally.cosines.push_back(std::min(cosine, 1.0));
}

// A map has changed if it is off by a tenth of its depth, or by half of its own relief. Relative
// depth is first fitted with a scale and a shift, as it is for scoring.
void compare_depth(std::span<const float> expected, std::span<const float> found, DepthKind kind,
                   Tally& tally) {
  if (expected.size() != found.size()) return tally.add(true);
  double count = 0;
  double x = 0;
  double y = 0;
  double xx = 0;
  double xy = 0;
  double yy = 0;
  for (size_t i = 0; i < expected.size(); ++i) {
    if (!std::isfinite(expected[i])) continue;
    const double was = expected[i];
    const double is = found[i];
    ++count;
    x += was;
    y += is;
    xx += was * was;
    xy += was * is;
    yy += is * is;
  }
  if (xx == 0) return;
  const double relief = xx - x * x / count;
  const double least_relief = std::max(relief, 0.05 * 0.05 * xx);
  if (kind == DepthKind::metric) {
    const double error = xx - 2 * xy + yy;
    return tally.add(!(error <= std::min(0.1 * 0.1 * xx, 0.5 * 0.5 * least_relief)));
  }
  const double shared = xy - x * y / count;
  const double error = relief - (shared > 0 ? shared * shared / (yy - y * y / count) : 0);
  tally.add(!(error <= 0.3 * 0.3 * least_relief));
}

// Thai, Chinese and the other scripts from there on put no spaces between words.
Texts spoken_units(const std::string& text) {
  constexpr char32_t first_unspaced = 0xE00;
  constexpr char32_t first_extended_latin = 0x1E00;
  constexpr char32_t first_ideographic = 0x2E80;
  Texts units;
  for (const std::string& word : normalized_words(text, basic_normalizer)) {
    const std::u32string characters = characters_of(word);
    const bool is_unspaced = any_of(characters, [](char32_t one) {
      return one >= first_ideographic || (one >= first_unspaced && one < first_extended_latin);
    });
    append(units, is_unspaced
                      ? collect(characters, [](uint32_t one) { return std::to_string(one); })
                      : Texts{word});
  }
  return units;
}

// Each word of the original's is an answer. Case and punctuation do not count.
void compare_texts(const Texts& original, const Texts& optimized, Fidelity& fidelity) {
  const auto count = std::min(std::ssize(original), std::ssize(optimized));
  int64_t word_count = 0;
  int64_t changed = 0;
  int64_t agreeing = 0;
  for (int64_t i = 0; i < count; ++i) {
    const Texts expected = spoken_units(original[i]);
    const int64_t edits = edit_distance(expected, spoken_units(optimized[i]));
    word_count += std::max(std::ssize(expected), edits);
    changed += edits;
    agreeing += edits == 0 ? 1 : 0;
  }
  static_cast<AnswerChanges&>(fidelity) = {"words", word_count, changed, {}};
  static_cast<QualityDrop&>(fidelity) = drop_in_answers(changed, word_count);
  fidelity.answer_count = count;
  fidelity.agreeing_count = agreeing;
  fidelity.agreement = static_cast<double>(agreeing) / static_cast<double>(count);
}

}  // namespace

bool is_safe_from_cut(double score, size_t count, double last, double least_score) {
  // A long list was likely cut by its length, and a short one by a threshold of at most this.
  constexpr size_t long_list = 20;
  constexpr double highest_threshold = 0.6;
  return score > 1.15 * (count >= long_list ? last : std::min(least_score, highest_threshold));
}

void compare_answers(const Answers& original, const Answers& optimized, Fidelity& fidelity) {
  if (!original.texts.empty() && !optimized.texts.empty())
    return compare_texts(original.texts, optimized.texts, fidelity);
  const int64_t count = std::min(std::ssize(original.results), std::ssize(optimized.results));
  if (count == 0) return;
  Tally tally;
  int64_t agreeing = 0;
  for (int64_t i = 0; i < count; ++i) {
    const Result& expected = original.results[i];
    const Result& found = optimized.results[i];
    if (original.kind == ResultKind::classes) {
      compare_classes(expected, found, tally);
      agreeing += has_same_class(expected, found) ? 1 : 0;
    } else if (original.kind == ResultKind::spans) {
      compare_spans(expected, found, tally);
    } else if (original.kind == ResultKind::embeddings) {
      compare_embeddings(expected.depth.values, found.depth.values, tally);
    } else if (original.kind == ResultKind::depth) {
      compare_depth(expected.depth.values, found.depth.values, original.depth_kind, tally);
    } else if (original.kind == ResultKind::regions) {
      compare_regions(expected, found, tally);
    } else {
      compare_objects(expected, found, original.least_score, tally);
    }
  }
  std::ranges::sort(tally.overlaps);
  static_cast<AnswerChanges&>(fidelity) = {
      name_of(original.kind), tally.clear, tally.changed,
      tally.overlaps.empty() ? Number() : quantile_of_sorted(tally.overlaps, 0.5)};
  if (original.kind == ResultKind::embeddings && tally.clear > 0)
    fidelity.embedding_cosine = mean(tally.cosines);
  static_cast<QualityDrop&>(fidelity) =
      original.kind == ResultKind::classes      ? drop_in_answers(count - agreeing, count)
      : original.kind == ResultKind::embeddings ? drop_in_likeness(tally.cosines)
      : original.kind == ResultKind::regions    ? drop_in_likeness(tally.overlaps)
                                                : drop_in_answers(tally.changed, tally.clear);
  if (original.kind != ResultKind::classes) return;
  fidelity.answer_count = count;
  fidelity.agreeing_count = agreeing;
  fidelity.agreement = static_cast<double>(agreeing) / static_cast<double>(count);
}

}  // namespace headroom
