// Adds up the errors of one output, as a whole and in each of its parts. A detector's scores lie
// between 0 and 1 beside boxes in hundreds of pixels, so the whole tensor's error does not show
// their loss.
#pragma once

#include <cmath>

#include "base/tensor.h"
#include "record/optimization.h"

namespace headroom {

// What is known of the samples and the weights decides what small values mean.
struct ComparisonSetup {
  int64_t batch = 1;
  bool has_real_samples = true;
  bool has_random_weights = false;
};

// Adds up one output's errors over many batches.
class ErrorSum {
 public:
  explicit ErrorSum(ComparisonSetup setup) : setup_(setup) {}

  // The two tensors must have the same size.
  void add(const Tensor& expected, const Tensor& found);
  OutputError result(std::string name) const;
  // Tells whether every batch gave the same, though the original's differ by more than rounding.
  bool is_constant() const;

  // Holds the sums over a set of elements.
  struct Sums {
    double count = 0;
    double expected = 0;
    double expected_squares = 0;
    double error_squares = 0;
    // These leave out as much of each error as FP16 may have near a score of 0.
    double coarse_error_squares = 0;
    double least = INFINITY;
    double most = -INFINITY;

    void add(double value, double error);
    void add(const Sums& other);
    bool is_unit() const { return least >= 0 && most <= 1; }
    double rms() const;
  };

 private:
  // The entries of such an axis may be different things, such as a box's sides and its scores.
  struct FieldAxis {
    size_t axis = 0;
    std::vector<Sums> fields;
  };

  void find_field_axes(const Shape& shape);
  void watch_for_change(const Tensor& expected, const Tensor& found);
  double part_error(const Sums& part, bool is_split) const;

  ComparisonSetup setup_;
  Sums whole_;
  std::vector<FieldAxis> axes_;
  int64_t sample_size_ = 0;
  double max_error_ = 0;
  double found_squares_ = 0;
  double products_ = 0;
  int64_t non_finite_count_ = 0;
  // Labels and indices are either the same or not. These count the ones that are not 0.
  bool is_labels_ = false;
  double label_count_ = 0;
  double changed_label_count_ = 0;
  std::optional<std::pair<Tensor, Tensor>> first_;
  bool original_varies_ = false;
  bool result_varies_ = false;
};

}  // namespace headroom
