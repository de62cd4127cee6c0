#include "optimize/fidelity/output_errors.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <span>

namespace headroom {
namespace {

using Sums = ErrorSum::Sums;

constexpr int64_t max_fields = 2048;
// One row of at most this many values may still be a box and its scores.
constexpr int64_t max_lone_fields = 16;
constexpr size_t box_fields = 4;
// A GPU's sigmoid in FP16 gives 0 for scores up to about this.
constexpr double score_rounding = 5e-4;
// A value of this size is in pixels, and is no score.
constexpr double least_pixels = 8;
// An output that varies by less than this share of its size is judged against that share.
constexpr double least_spread = 0.05;

struct Part {
  Sums sums;
  size_t first = 0;
  size_t last = 0;
};

Part part_of(std::span<const Sums> fields, size_t first, size_t end,
             const std::function<bool(const Sums&)>& belongs) {
  Part part;
  for (size_t i = first; i < end; ++i) {
    if (!belongs(fields[i])) continue;
    if (part.sums.count == 0) part.first = i;
    part.last = i;
    part.sums.add(fields[i]);
  }
  return part;
}

bool any_field(const Sums& /*field*/) { return true; }
bool is_score(const Sums& field) { return field.is_unit(); }
bool is_no_score(const Sums& field) { return !field.is_unit(); }
bool is_pixels(const Sums& field) { return field.most >= least_pixels; }

// Splits scores from the pixels that they stand beside. The first run of scores is a part of its
// own, since the scores of keypoints would hide it. The others are pooled, since one that is always
// near 0 has a large error in any precision.
std::vector<Part> split_at_scores(std::span<const Sums> fields, bool is_one_row) {
  const auto is_border = [](const Sums& a, const Sums& b) {
    return (is_score(a) && is_pixels(b)) || (is_pixels(a) && is_score(b));
  };
  if (std::ranges::adjacent_find(fields, is_border) == fields.end()) return {};
  const auto is_either = [](const Sums& field) { return is_score(field) || is_pixels(field); };
  if (is_one_row && (count_if(fields, is_pixels) < 2 || !all_of(fields, is_either))) return {};
  const auto start = std::ranges::find_if(fields, is_score);
  const size_t first = start - fields.begin();
  const size_t end = std::find_if(start, fields.end(), is_no_score) - fields.begin();
  // Further in, it is likelier to be a channel of features that is seldom active.
  if (first > 2 * box_fields && end < fields.size()) return {};
  return {part_of(fields, 0, first, any_field), part_of(fields, first, end, any_field),
          part_of(fields, end, fields.size(), is_score),
          part_of(fields, end, fields.size(), is_no_score)};
}

// Boxes in fractions of the picture, or beside logits, show only by being larger than the rest.
std::vector<Part> split_at_boxes(std::span<const Sums> fields) {
  const size_t count = fields.size();
  if (count <= box_fields) return {};
  const auto stands_out = [](std::span<const Sums> box, std::span<const Sums> rest) {
    return std::ranges::min(box, {}, &Sums::rms).rms() >=
           2 * std::ranges::max(rest, {}, &Sums::rms).rms();
  };
  size_t border = 0;
  if (stands_out(fields.first(box_fields), fields.subspan(box_fields))) border = box_fields;
  if (stands_out(fields.last(box_fields), fields.first(count - box_fields)))
    border = count - box_fields;
  if (border == 0) return {};
  return {part_of(fields, 0, border, any_field), part_of(fields, border, count, any_field)};
}

}  // namespace

void ErrorSum::Sums::add(double value, double error) {
  const double coarse = std::max(0.0, error - score_rounding);
  add({1, value, value * value, error * error, coarse * coarse, value, value});
}

void ErrorSum::Sums::add(const Sums& other) {
  count += other.count;
  expected += other.expected;
  expected_squares += other.expected_squares;
  error_squares += other.error_squares;
  coarse_error_squares += other.coarse_error_squares;
  least = std::min(least, other.least);
  most = std::max(most, other.most);
}

double ErrorSum::Sums::rms() const { return count > 0 ? std::sqrt(expected_squares / count) : 0; }

// Fields lie along the first or the last axis of a sample, and there are more entries than fields.
void ErrorSum::find_field_axes(const Shape& shape) {
  std::vector<size_t> axes;
  sample_size_ = 1;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1 || (axis == 0 && shape.size() > 1 && shape[0] == setup_.batch)) continue;
    axes.push_back(axis);
    sample_size_ *= shape[axis];
  }
  for (const size_t axis : axes) {
    const int64_t count = shape[axis];
    if ((axis == axes.front() || axis == axes.back()) && count > 0 && count <= max_fields &&
        (count <= max_lone_fields || 2 * sample_size_ >= count * count))
      axes_.push_back({axis, std::vector<Sums>(count)});
  }
}

void ErrorSum::watch_for_change(const Tensor& expected, const Tensor& found) {
  const auto& [first_expected, first_found] = first_.value();
  result_varies_ |= found.bytes() != first_found.bytes();
  if (result_varies_ || original_varies_ || expected.shape != first_expected.shape) return;
  Sums change;
  for (int64_t i = 0, count = expected.size(); i < count; ++i) {
    const double error = std::abs(expected.get(i) - first_expected.get(i));
    if (std::isfinite(error)) change.add(expected.get(i), error);
  }
  original_varies_ = change.coarse_error_squares > 0.02 * 0.02 * change.expected_squares;
}

void ErrorSum::add(const Tensor& expected, const Tensor& found) {
  if (first_) {
    watch_for_change(expected, found);
  } else {
    first_.emplace(expected, found);
    is_labels_ = !is_floating(expected.type) && expected.type != DataType::uint8 &&
                 expected.type != DataType::int8;
    find_field_axes(expected.shape);
  }
  // Pictures of their own sizes give axes that change, and those are no fields.
  std::erase_if(axes_, [&](const FieldAxis& one) {
    return one.axis >= expected.shape.size() || expected.shape[one.axis] != std::ssize(one.fields);
  });
  const Shape strides = contiguous_strides(expected.shape);
  for (int64_t i = 0, count = expected.size(); i < count; ++i) {
    const double x = expected.get(i);
    const double y = found.get(i);
    if (!std::isfinite(x)) continue;
    if (!std::isfinite(y)) {
      ++non_finite_count_;
      continue;
    }
    const double error = std::abs(x - y);
    whole_.add(x, error);
    for (FieldAxis& one : axes_)
      one.fields[i / strides[one.axis] % std::ssize(one.fields)].add(x, error);
    max_error_ = std::max(max_error_, error);
    found_squares_ += y * y;
    products_ += x * y;
    label_count_ += x != 0 || y != 0 ? 1 : 0;
    changed_label_count_ += x != y ? 1 : 0;
  }
}

bool ErrorSum::is_constant() const { return original_varies_ && !result_varies_ && !is_labels_; }

// The error is set against the values' departures from their mean, since a constant in the place of
// a map of depth has only a small error against the map's size.
double ErrorSum::part_error(const Sums& part, bool is_split) const {
  const bool is_coarse =
      setup_.has_random_weights || (part.is_unit() && (is_split || !setup_.has_real_samples));
  const double error = is_coarse ? part.coarse_error_squares : part.error_squares;
  const double spread = std::max(part.expected_squares - part.expected * part.expected / part.count,
                                 least_spread * least_spread * part.expected_squares);
  // A few values have no spread to speak of.
  const double scale = part.count < 8 ? part.expected_squares : spread;
  if (scale > 0) return std::sqrt(error / scale);
  return !is_split && part.coarse_error_squares > 0 ? 1 : 0;
}

OutputError ErrorSum::result(std::string name) const {
  OutputError error{.name = std::move(name), .non_finite_count = non_finite_count_};
  if (whole_.count == 0) return error;
  error.max_error = max_error_;
  if (whole_.expected_squares > 0)
    error.relative_error = std::sqrt(whole_.error_squares / whole_.expected_squares);
  // Zeros have no direction: they are like other zeros, and like nothing else.
  const double norms = std::sqrt(whole_.expected_squares) * std::sqrt(found_squares_);
  error.cosine = max_error_ == 0 ? 1 : norms > 0 ? std::clamp(products_ / norms, -1.0, 1.0) : 0;
  if (is_labels_) {
    error.part_error = changed_label_count_ / std::max(1.0, label_count_);
    return error;
  }
  error.part_error = part_error(whole_, false);
  for (const auto& [axis, fields] : axes_) {
    const int64_t entries = sample_size_ / std::ssize(fields);
    std::vector<Part> parts = split_at_scores(fields, entries == 1);
    if (parts.empty() && entries >= max_lone_fields) parts = split_at_boxes(fields);
    for (const Part& part : parts) {
      if (part.sums.count == 0 || part_error(part.sums, true) <= *error.part_error) continue;
      error.part_error = part_error(part.sums, true);
      error.part = fmt::format("entries {} to {} of axis {}", part.first, part.last, axis);
    }
  }
  return error;
}

}  // namespace headroom
