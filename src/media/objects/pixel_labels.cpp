#include "media/objects/pixel_labels.h"

#include <algorithm>
#include <limits>

#include "base/error.h"
#include "base/ranges.h"
#include "media/image/vectorized.h"

namespace headroom {
namespace {

using Taps = MaskScaler::CellTaps;

int tap_count(const Taps& taps) {
  return static_cast<int>(std::ranges::find(taps.weight, 0.F) - taps.weight.begin());
}

// Returns taps of the same effect in which those with a weight come first, each for another cell.
std::vector<Taps> merge_taps(std::vector<Taps> taps) {
  for (Taps& given : taps) {
    Taps merged{};
    int count = 0;
    for (size_t tap = 0; tap < given.index.size(); ++tap) {
      if (given.weight[tap] == 0) continue;
      int at = 0;
      while (at < count && merged.index[at] != given.index[tap]) ++at;
      count = std::max(count, at + 1);
      merged.index[at] = given.index[tap];
      merged.weight[at] += given.weight[tap];
    }
    given = merged;
  }
  return taps;
}

HEADROOM_VECTORIZED void raise_best(const float* __restrict scores, int label,
                                    std::span<float> best, int* __restrict winners) {
  for (size_t cell = 0; cell < best.size(); ++cell) {
    const bool wins = scores[cell] > best[cell];
    winners[cell] = wins ? label : winners[cell];
    best[cell] = wins ? scores[cell] : best[cell];
  }
}

std::vector<int> winners_of(const ClassScores& scores, int64_t cells) {
  std::vector<int> winners(cells);
  if (scores.cell_step == 1) {
    std::vector<float> best(scores.values, scores.values + cells);
    for (int label = 1; label < scores.class_count; ++label)
      raise_best(scores.values + label * scores.class_step, label, best, winners.data());
    return winners;
  }
  for (int64_t cell = 0; cell < cells; ++cell) {
    const float* first = scores.values + cell * scores.cell_step;
    winners[cell] = static_cast<int>(std::max_element(first, first + scores.class_count) - first);
  }
  return winners;
}

// Returns the stretches of pixels that read the same cells.
std::vector<std::span<const Taps>> stretches_of(std::span<const Taps> taps) {
  std::vector<std::span<const Taps>> stretches;
  while (!taps.empty()) {
    const auto end = std::ranges::find_if(taps, [&](const Taps& one) {
      return one.index != taps[0].index || tap_count(one) != tap_count(taps[0]);
    });
    taps = taps.subspan(stretches.emplace_back(taps.begin(), end).size());
  }
  return stretches;
}

// Labels the blocks of pixels that read the same cells, one at a time.
class BlockLabeller {
 public:
  BlockLabeller(const ClassScores& scores, Size cells)
      : scores_(scores),
        width_(cells.width),
        winners_(winners_of(scores, int64_t{cells.width} * cells.height)) {}

  // `labels` is the block's top left pixel, in columns that are `height` apart.
  void label(std::span<const Taps> columns, std::span<const Taps> rows, uint16_t* labels,
             int64_t height) {
    across_ = tap_count(columns[0]);
    down_ = tap_count(rows[0]);
    cells_.clear();
    for (int j = 0; j < down_; ++j) {
      for (int i = 0; i < across_; ++i)
        cells_.push_back(int64_t{rows[0].index[j]} * width_ + columns[0].index[i]);
    }
    const int leader = winners_[cells_[0]];
    // A class that wins all of the cells wins every mix of them, and most blocks are such.
    const bool is_plain = all_of(cells_, [&](int64_t cell) { return winners_[cell] == leader; });
    if (!is_plain) gather_rivals(leader);
    for (const Taps& column : columns) {
      for (size_t y = 0; y < rows.size(); ++y)
        labels[y] = static_cast<uint16_t>(is_plain ? leader : winner_at(column, rows[y]));
      labels += height;
    }
  }

 private:
  float score(int label, int64_t cell) const {
    return scores_.values[label * scores_.class_step + cell * scores_.cell_step];
  }

  // A class that is below the leader in every cell is below it in every pixel.
  void gather_rivals(int leader) {
    rivals_.clear();
    rival_scores_.clear();
    for (int label = 0; label < scores_.class_count; ++label) {
      if (all_of(cells_, [&](int64_t cell) { return score(label, cell) < score(leader, cell); }))
        continue;
      rivals_.push_back(label);
      for (const int64_t cell : cells_) rival_scores_.push_back(score(label, cell));
    }
  }

  int winner_at(const Taps& column, const Taps& row) const {
    float best = -std::numeric_limits<float>::infinity();
    int winner = rivals_[0];
    const float* scores = rival_scores_.data();
    for (const int label : rivals_) {
      float value = 0;
      for (int j = 0; j < down_; ++j) {
        for (int i = 0; i < across_; ++i) value += column.weight[i] * row.weight[j] * *scores++;
      }
      winner = value > best ? label : winner;
      best = std::max(best, value);
    }
    return winner;
  }

  ClassScores scores_;
  int width_;
  std::vector<int> winners_;
  // The rest is of the present block.
  int across_ = 0;
  int down_ = 0;
  std::vector<int64_t> cells_;
  std::vector<int> rivals_;
  std::vector<float> rival_scores_;
};

}  // namespace

PixelLabels label_pixels(const ClassScores& scores, const MaskScaler& scaler) {
  const Size size = scaler.geometry().seen.size;
  PixelLabels map{size, std::vector<uint16_t>(static_cast<size_t>(size.width) * size.height)};
  const std::vector<Taps> columns = merge_taps(scaler.columns());
  const std::vector<Taps> rows = merge_taps(scaler.rows());
  const auto stretches_across = stretches_of(columns);
  BlockLabeller labeller(scores, scaler.geometry().cells);
  for (const auto& down : stretches_of(rows)) {
    for (const auto& across : stretches_across) {
      const auto first =
          (across.data() - columns.data()) * size.height + (down.data() - rows.data());
      labeller.label(across, down, &map.labels[first], size.height);
    }
  }
  return map;
}

std::vector<Object> regions_of(const PixelLabels& map) {
  struct Region {
    Object object;
    uint32_t end = 0;
    int64_t area = 0;
  };
  std::vector<Region> regions;
  const auto count = static_cast<uint32_t>(map.labels.size());
  for (uint32_t start = 0, end = 0; start < count; start = end) {
    const uint16_t label = map.labels[start];
    while (end < count && map.labels[end] == label) ++end;
    if (label >= regions.size()) regions.resize(label + 1);
    Region& region = regions[label];
    region.object.label = label;
    region.object.mask.runs.insert(region.object.mask.runs.end(),
                                   {start - region.end, end - start});
    region.end = end;
    region.area += end - start;
  }
  std::erase_if(regions, [](const Region& region) { return region.area == 0; });
  std::ranges::stable_sort(regions, std::greater(), &Region::area);
  std::vector<Object> objects;
  for (auto& [object, end, area] : regions) {
    if (end < count) object.mask.runs.push_back(count - end);
    object.mask.width = map.size.width;
    object.mask.height = map.size.height;
    object.box = bounds(object.mask);
    objects.push_back(std::move(object));
  }
  return objects;
}

PixelLabels labels_of(std::span<const Object> regions, Size size, uint16_t elsewhere) {
  PixelLabels map{size, std::vector(static_cast<size_t>(size.width) * size.height, elsewhere)};
  for (const Object& region : regions) {
    const auto& [width, height, runs] = region.mask;
    ensure(Size{width, height} == size, "masks of the picture's size");
    uint16_t* at = map.labels.data();
    for (size_t run = 0; run < runs.size(); at += runs[run++]) {
      if (run % 2 == 1) std::fill_n(at, runs[run], static_cast<uint16_t>(region.label));
    }
  }
  return map;
}

}  // namespace headroom
