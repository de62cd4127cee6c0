// A task is what a model is for: how a picture becomes its input, and how its output is read and
// scored. It knows no runtime.
#pragma once

#include <span>

#include "data/selection.h"
#include "media/image/warp.h"
#include "record/model_info.h"
#include "record/task_results.h"
#include "runtime/image_input.h"
#include "tasks/result.h"

namespace headroom {

inline constexpr const char* preprocess_stage = "preprocess";
inline constexpr const char* postprocess_stage = "postprocess";

// Runs a model's graphs for a task, and times what the task does in between.
class Stages {
 public:
  virtual ~Stages() = default;

  // The main graph's input, at the benchmark's batch size, to fill and run.
  virtual const Tensor& input() = 0;
  virtual std::vector<Tensor> run_main(const Tensor& input) = 0;
  // The same for outputs that only go on into `run`: they may stay on the GPU. They last until the
  // main graph's next run.
  virtual std::vector<Tensor> run_main_and_keep(const Tensor& input) = 0;

  // Of the other graphs, each of which is a stage under its own name. Inputs are in the graph's
  // order; those on the host are converted to its types.
  virtual const std::vector<TensorSpec>& inputs_of(const std::string& graph) = 0;
  virtual std::vector<Tensor> run(const std::string& graph, std::vector<Tensor> inputs) = 0;

  // Adds the time since the last call to any of these to a stage of the batch.
  virtual void lap(const char* stage) = 0;
  // Leaves that time out, as for scoring and drawing.
  virtual void skip() = 0;
  // While this is off, graphs run and no stage is timed. It is for work that only a score needs.
  virtual void set_timed(bool /*is_timed*/) {}
};

// One frame of a flow. Its inputs are made where the model runs, so a task must not read them.
class Scene : public Stages {
 public:
  struct Fitted {
    Tensor input;
    Placement placement;
  };

  virtual const Image& picture() const = 0;
  // Those that another model found, or null.
  virtual const std::vector<Object>* people() const = 0;

  // Both lap the preprocessing. There are at most as many crops as `input` has slots.
  virtual Fitted fit() = 0;
  virtual Tensor cut(std::span<const Warp> crops) = 0;
};

// The work on a frame that is left once its graphs have run. Another thread may do it while the
// next frame's graphs run.
using Remainder = std::function<Result()>;

inline Remainder nothing_left(Result result) {
  return [result = std::move(result)]() mutable { return std::move(result); };
}

using AnswerListener = std::function<void(const Result&)>;

struct TaskSetup {
  Parameters parameters;
  Labels labels = {};
  // If set, the task gives no quality figure.
  Text unscored_reason = {};
  // Where the user wants the predictions, and the pictures with the results drawn on them.
  Text predictions = {};
  Text render = {};
  // If set, `process` shows it what the task makes of each sample, whether or not that is scored.
  AnswerListener on_answer = {};
};

class Task {
 public:
  explicit Task(TaskSetup setup) : setup_(std::move(setup)) {}
  virtual ~Task() = default;

  // The shape to feed, from what the graph `declared` and the user has `narrowed` that to. The
  // batch axis stays open.
  virtual Shape input_shape(const TensorSpec& narrowed, const TensorSpec& declared);
  // Whether pictures are fed at sizes of their own, which rules out a CUDA graph.
  bool varies_shape() const { return input_.value().varies(); }
  // Fills one slot of a batch, for timing and calibration.
  virtual void preprocess(const LoadedSample& loaded, const Tensor& input, int64_t slot) const;
  // Whether that depends on the sample's annotations too.
  virtual bool crops_by_annotations() const { return false; }
  // All that decides what `preprocess` writes, once the shape is known.
  virtual std::string describe_preprocessing() const { return input_.value().describe(); }
  // What the stages call the main graph's time.
  virtual const char* main_stage() const { return "compute"; }

  // Refuses outputs that are not this task's, before anything is timed.
  virtual void check(std::span<const Tensor> outputs, int64_t batch) = 0;
  // Takes at most a batch of pictures all the way to their scores.
  virtual void process(std::span<const LoadedSample> batch, Stages& stages) = 0;
  // Sets `quality` and `outputs` from all that was processed so far.
  virtual void report(TaskResults& record) const = 0;
  // Completes the files that the user asked for.
  virtual void finish() {}

  // For a flow, in the place of `process`. Both need `check` first.
  virtual Remainder look(Scene& scene);
  virtual Legend legend() const { return {}; }

  const ImageInput& image_input() const { return input_.value(); }

 protected:
  const TaskSetup& setup() const { return setup_; }
  const Parameters& parameters() const { return setup_.parameters; }

  struct Prepared {
    Tensor input;
    // Of each picture.
    std::vector<Placement> placements;
  };
  // Preprocesses whole pictures, and laps that. A short batch is filled up with its last one.
  Prepared prepare(std::span<const LoadedSample> batch, Stages& stages);

 private:
  TaskSetup setup_;
  std::optional<ImageInput> input_;
};

}  // namespace headroom
