// This is the Hungarian method on a sparse graph. Each row has a column of its own at no cost,
// which stands for staying alone, so a search seldom goes past the row's neighbours.
#include "media/objects/assignment.h"

#include <cmath>
#include <queue>
#include <utility>

namespace headroom {
namespace {

class Assignment {
 public:
  explicit Assignment(const std::vector<Pairing>& candidates) {
    for (const Pairing& pairing : candidates) {
      edges_.resize(std::max(edges_.size(), pairing.row + 1));
      edges_[pairing.row].push_back(pairing);
      real_columns_ = std::max(real_columns_, pairing.column + 1);
    }
    columns_.resize(real_columns_ + edges_.size());
    chosen_.resize(edges_.size());
    for (size_t row = 0; row < edges_.size(); ++row) {
      edges_[row].push_back({row, real_columns_ + row, 0});
      add(row);
    }
  }

  std::vector<Pairing> pairings() const {
    std::vector<Pairing> found;
    for (const Pairing* edge : chosen_) {
      if (edge->column < real_columns_) found.push_back(*edge);
    }
    return found;
  }

 private:
  struct Column {
    const Pairing* taken_by = nullptr;
    double price = 0;
    // These hold during one search.
    double distance = INFINITY;
    const Pairing* reached_by = nullptr;
    bool is_settled = false;
  };

  double cost_of(const Pairing& edge) const { return columns_[edge.column].price - edge.gain; }

  void reach_from(size_t row, double offset) {
    for (const Pairing& edge : edges_[row]) {
      Column& column = columns_[edge.column];
      const double distance = offset + cost_of(edge);
      if (column.is_settled || distance >= column.distance) continue;
      if (column.reached_by == nullptr) reached_.push_back(edge.column);
      column.distance = distance;
      column.reached_by = &edge;
      nearest_.emplace(-distance, edge.column);
    }
  }

  // Finds the cheapest chain of exchanges that ends in a free column, and makes them.
  void add(size_t row) {
    reach_from(row, 0);
    Column* end = nullptr;
    while (end == nullptr) {
      Column& column = columns_[nearest_.top().second];
      nearest_.pop();
      if (std::exchange(column.is_settled, true)) continue;
      if (column.taken_by == nullptr) {
        end = &column;
      } else {
        reach_from(column.taken_by->row, column.distance - cost_of(*column.taken_by));
      }
    }
    const double length = end->distance;
    for (const Pairing* edge = end->reached_by; edge != nullptr;) {
      columns_[edge->column].taken_by = edge;
      const Pairing* given_up = std::exchange(chosen_[edge->row], edge);
      edge = given_up != nullptr ? columns_[given_up->column].reached_by : nullptr;
    }
    for (const size_t index : reached_) {
      const Column& column = columns_[index];
      columns_[index] = {column.taken_by,
                         column.price + (column.is_settled ? length - column.distance : 0)};
    }
    reached_.clear();
    nearest_ = {};
  }

  std::vector<std::vector<Pairing>> edges_;
  size_t real_columns_ = 0;
  std::vector<Column> columns_;
  std::vector<const Pairing*> chosen_;
  std::vector<size_t> reached_;
  std::priority_queue<std::pair<double, size_t>> nearest_;
};

}  // namespace

std::vector<Pairing> best_pairings(const std::vector<Pairing>& candidates) {
  return Assignment(candidates).pairings();
}

}  // namespace headroom
