#include "optimize/fidelity/unaligned_outputs.h"

#include <algorithm>

#include "optimize/fidelity/answer_changes.h"

namespace headroom {
namespace {

using Table = UnalignedOutputs::Table;
using Row = std::vector<double>;

// These bound the memory and the work of matching. Wider rows hold masks, and are sampled.
constexpr int64_t max_rows = 300;
constexpr int64_t max_columns = 64;
constexpr size_t max_tables = 64;
constexpr size_t least_ranked_rows = 8;

// The longest output says how many rows there are, and those that agree with it join in.
std::vector<Table> tables_of(const std::vector<Tensor>& outputs, int64_t batch) {
  const bool has_batch = all_of(outputs, [&](const Tensor& output) {
    return output.shape.size() > 1 && output.shape[0] == batch;
  });
  const size_t row_axis = has_batch ? 1 : 0;
  const auto rows_in = [&](const Tensor& output) {
    return output.shape.size() > row_axis ? output.shape[row_axis] : 0;
  };
  // Some lists come with their length as an output of its own.
  const int64_t count = rows_in(*std::ranges::max_element(outputs, {}, rows_in));
  std::vector<Table> tables(has_batch ? batch : 1);
  for (int64_t slot = 0; slot < std::ssize(tables) && count > 0; ++slot) {
    Table& table = tables[slot];
    table.rows.resize(std::min(count, max_rows));
    for (size_t index = 0; index < outputs.size(); ++index) {
      const Tensor& output = outputs[index];
      if (rows_in(output) != count) continue;
      const int64_t width = output.size() / std::ssize(tables) / count;
      for (int64_t column = 0; column < width; column += 1 + (width - 1) / max_columns) {
        table.origins.push_back(index);
        for (int64_t row = 0; row < std::ssize(table.rows); ++row)
          table.rows[row].push_back(output.get((slot * count + row) * width + column));
      }
    }
  }
  return tables;
}

// Returns the scores from the best down. Lists are padded with 0 or -1, which is left out.
Row scores_in(const Table& table, size_t column) {
  Row scores;
  for (const Row& row : table.rows) {
    if (column < row.size() && row[column] > 0) scores.push_back(row[column]);
  }
  std::ranges::sort(scores, std::greater());
  return scores;
}

bool is_falling(const Table& table, size_t column) {
  return std::ranges::is_sorted(table.rows, std::greater(),
                                [&](const Row& row) { return row[column]; });
}

bool is_score_like(const Table& table, size_t column) {
  return all_of(table.rows, [&](const Row& row) {
    return (row[column] >= 0 && row[column] <= 1) || row[column] == -1;
  });
}

bool has_fractions(const Table& table, size_t column) {
  return any_of(table.rows, [&](const Row& row) { return row[column] > 0 && row[column] < 1; });
}

// Each column counts against its own size, so that a score weighs as much as a box's side.
bool has_counterpart(const Row& row, const Table& others, const Row& scales) {
  return any_of(others.rows, [&](const Row& other) {
    if (other.size() != row.size()) return false;
    double squares = 0;
    for (size_t i = 0; i < row.size(); ++i) {
      if (scales[i] > 0) squares += (row[i] - other[i]) * (row[i] - other[i]) / scales[i];
    }
    return squares <= 0.15 * 0.15 * static_cast<double>(row.size());
  });
}

}  // namespace

bool looks_ranked(const Tensor& output, int64_t batch) {
  if (!is_floating(output.type) || output.shape.size() > 3) return false;
  const Table table = tables_of({output}, batch)[0];
  for (size_t column = 0; column < table.origins.size(); ++column) {
    if (table.rows.size() >= least_ranked_rows && is_score_like(table, column) &&
        has_fractions(table, column) && is_falling(table, column) &&
        table.rows.front()[column] > table.rows.back()[column])
      return true;
  }
  return false;
}

void UnalignedOutputs::Size::add(const Tensor& tensor) {
  for (int64_t i = 0, size = tensor.size(); i < size; ++i) {
    const double value = tensor.get(i);
    non_finite_count += std::isfinite(value) ? 0 : 1;
    squares += std::isfinite(value) ? value * value : 0;
    ++count;
  }
}

void UnalignedOutputs::add(const std::vector<Tensor>& expected, const std::vector<Tensor>& found) {
  if (expected.empty()) return;
  sizes_.resize(expected.size());
  for (size_t i = 0; i < expected.size(); ++i) {
    sizes_[i].first.add(expected[i]);
    sizes_[i].second.add(found[i]);
  }
  if (tables_.size() >= max_tables) return;
  std::vector<Table> before = tables_of(expected, setup_.batch);
  std::vector<Table> after = tables_of(found, setup_.batch);
  for (size_t slot = 0; slot < before.size() && before.size() == after.size(); ++slot) {
    // A list of one row can pass for a batch, and then has other columns than the rest.
    const bool fits = after[slot].rows.empty() || after[slot].origins == before[slot].origins;
    if (!before[slot].rows.empty() && fits &&
        (tables_.empty() || tables_[0].first.origins == before[slot].origins))
      tables_.emplace_back(std::move(before[slot]), std::move(after[slot]));
  }
}

// NMS may list one class after another. Then the scores are the only column from 0 to 1.
std::optional<size_t> UnalignedOutputs::score_column() const {
  std::vector<size_t> candidates;
  for (size_t column = 0; !tables_.empty() && column < tables_[0].first.origins.size(); ++column) {
    const auto holds = [&](auto test) {
      return count_if(tables_, [&](const auto& pair) { return test(pair.first, column); });
    };
    if (holds(is_score_like) < std::ssize(tables_) || holds(has_fractions) == 0) continue;
    if (holds(is_falling) == std::ssize(tables_)) return column;
    candidates.push_back(column);
  }
  return candidates.size() == 1 ? std::optional(candidates[0]) : std::nullopt;
}

OutputError UnalignedOutputs::result(size_t index, std::string name) const {
  constexpr double most_ratio = 10;
  constexpr double negligible = 1e-3;
  const auto& [before, after] = sizes_.at(index);
  OutputError error{.name = std::move(name),
                    .non_finite_count = before.non_finite_count > 0 ? 0 : after.non_finite_count};
  const auto column = score_column();
  if (!column) {
    const auto [least, most] = std::minmax({before.rms(), after.rms()});
    if (most > most_ratio * least + negligible && !setup_.has_random_weights) error.part_error = 1;
    return error;
  }
  if (tables_[0].first.origins[*column] != index) return error;

  double best = 0;
  Row expected;
  Row found;
  for (const auto& [was, is] : tables_) {
    const Row old_scores = scores_in(was, *column);
    const Row new_scores = scores_in(is, *column);
    // The lists may end a few rows apart.
    const auto count = std::min(std::ssize(old_scores), std::ssize(new_scores));
    expected.insert(expected.end(), old_scores.begin(), old_scores.begin() + count);
    found.insert(found.end(), new_scores.begin(), new_scores.begin() + count);
    if (old_scores.size() >= least_ranked_rows) best = std::max(best, old_scores[0]);
  }
  error.part = "its sorted scores";
  if (expected.empty()) {
    if (best > negligible) error.part_error = 1;
    return error;
  }
  const auto tensor_of = [](const Row& values) {
    Tensor tensor = Tensor::allocate("", DataType::float64, {std::ssize(values)});
    for (int64_t i = 0; i < std::ssize(values); ++i) tensor.set(i, values[i]);
    return tensor;
  };
  ErrorSum scores({.has_real_samples = false});
  scores.add(tensor_of(expected), tensor_of(found));
  const OutputError sorted = scores.result("");
  std::tie(error.max_error, error.relative_error, error.cosine) =
      std::tie(sorted.max_error, sorted.relative_error, sorted.cosine);
  // The best scores of a list lie close together, so their spread is no measure here.
  error.part_error = std::min(sorted.part_error, sorted.relative_error);
  return error;
}

AnswerChanges UnalignedOutputs::rows() const {
  const auto column = score_column();
  if (!column || setup_.has_random_weights) return {};
  Row scales(tables_[0].first.origins.size());
  double least_score = 1;
  double sure_count = 0;
  for (const auto& [was, is] : tables_) {
    for (const Row& row : was.rows) {
      if (row[*column] > 0) least_score = std::min(least_score, row[*column]);
      if (row[*column] < clear_score) continue;
      ++sure_count;
      for (size_t i = 0; i < row.size(); ++i) scales[i] += row[i] * row[i];
    }
  }
  for (double& scale : scales) scale /= std::max(1.0, sure_count);
  AnswerChanges changes{"rows", 0, 0};
  for (const auto& [was, is] : tables_) {
    const Row scores = scores_in(was, *column);
    for (const Row& row : was.rows) {
      if (row[*column] < clear_score ||
          !is_safe_from_cut(row[*column], scores.size(), scores.back(), least_score))
        continue;
      ++*changes.clear_count;
      *changes.changed_count += has_counterpart(row, is, scales) ? 0 : 1;
    }
  }
  return changes;
}

}  // namespace headroom
