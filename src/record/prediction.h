// The section of a Record that says whether a measured time is normal for its board.
#pragma once

#include "record/values.h"

namespace headroom {

// Somebody else measured this.
struct PublishedFigure {
  std::string model;
  std::string input;
  std::string precision;
  double latency_ms = 0;
  // This says what was timed, and with which software.
  std::string conditions;
  std::string source;
};

// One part of the time that lies between a measurement and the best that the board should do.
struct Cause {
  // This is "power mode", "clocks", "precision", "runtime", "host work" or "unexplained".
  std::string name;
  double ms = 0;
  Text fix = {};
};

struct Prediction {
  double measured_ms = 0;
  // These are for TensorRT, in the precision and the power mode of the measurement. They are
  // unknown without the model's graph.
  Number expected_ms;
  Interval likely_ms;
  // This is "normal", "slow" or "fast".
  std::string verdict;
  // This is for TensorRT in FP16 or the lower precision that ran, in the board's fastest mode.
  Number best_ms;
  // These add up to `measured_ms` less `best_ms`.
  std::vector<Cause> causes;
  std::vector<PublishedFigure> published;
};

}  // namespace headroom
