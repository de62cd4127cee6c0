#pragma once

#include "base/progress.h"
#include "measure/input_plan.h"
#include "measure/profile.h"
#include "measure/supervisor.h"

namespace headroom {

using RecordListener = std::function<void(const Record&)>;

// Measures a job at each of its batch sizes and shapes, in fresh processes. Between calls it holds
// neither the device nor a process, so that several can take turns.
class Benchmark {
 public:
  // `gpu` is null for the CPU. The record's context and model are already filled in.
  Benchmark(Job job, const HeadroomGpu* gpu, Record& record);

  // Has the samples timed without a score, on at least this many batches, or on none.
  void leave_unscored(int64_t pipeline_batches);
  // Runs each point of that sweep this many more times. Returns the failure that ended it early, if
  // one did. `so_far` is shown the record as it would be concluded, after each run.
  std::optional<Error> measure(size_t repeats, Progress& progress,
                               const RecordListener& so_far = {});
  // Scores the dataset in the place of all that, and times nothing. It throws if that fails.
  void score(Progress& progress);
  // Returns each run's p50 or mean so far, at the first point.
  std::vector<double> latencies_ms() const;
  // Adds all that was measured to the record.
  void conclude();
  // Adds a profile to the record, and returns its trace.
  std::string profile(ProfileDepth depth, Progress& progress);

 private:
  struct Point {
    Count batch;
    GivenShapes shapes;
  };

  void go_to(const Point& point);
  void add_shapes(const AxisSizes& axes);

  Job job_;
  const HeadroomGpu* gpu_;
  Record& record_;
  DeviceSensors sensors_;
  std::vector<Point> points_;
  std::vector<std::vector<Trial>> by_point_;
};

}  // namespace headroom
