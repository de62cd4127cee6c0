// Compares outputs whose rows were picked by top-k or NMS. Rounding reorders rows of nearly equal
// scores and swaps those near the cut, so two sound models can differ in every element.
#pragma once

#include "optimize/fidelity/output_errors.h"

namespace headroom {

// Whether the outputs hold a list that falls by a score, for a model whose graph is not known.
bool looks_ranked(const Tensor& output, int64_t batch);

class UnalignedOutputs {
 public:
  explicit UnalignedOutputs(ComparisonSetup setup) : setup_(setup) {}

  // Takes all such outputs of one batch, in the same order every time.
  void add(const std::vector<Tensor>& expected, const std::vector<Tensor>& found);
  // The errors are those of the sorted scores, in the output that has them. Of any other, only a
  // collapse or a blow-up shows.
  OutputError result(size_t index, std::string name) const;
  bool has_scores() const { return score_column().has_value(); }
  // Rows that are well above the cut should have a counterpart. This is empty without scores.
  AnswerChanges rows() const;

  // One sample's rows, joined across the outputs.
  struct Table {
    std::vector<std::vector<double>> rows;
    // The output that each column is from.
    std::vector<size_t> origins;
  };

 private:
  struct Size {
    double squares = 0;
    double count = 0;
    int64_t non_finite_count = 0;

    void add(const Tensor& tensor);
    double rms() const { return count > 0 ? std::sqrt(squares / count) : 0; }
  };

  std::optional<size_t> score_column() const;

  ComparisonSetup setup_;
  std::vector<std::pair<Table, Table>> tables_;
  std::vector<std::pair<Size, Size>> sizes_;
};

}  // namespace headroom
