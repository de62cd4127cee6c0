// A pipeline takes a sample's named values to a model's named answers. It knows no runtime and no
// score, and a benchmark, a flow and the library all run the same one.
#pragma once

#include "data/sample.h"
#include "record/task_results.h"
#include "record/timing.h"
#include "runtime/runner.h"
#include "tasks/result.h"

namespace headroom {

// Holds the work on one sample that is left once its graphs have run.
struct Response {
  // Returns the outputs. Another thread may call it while the next sample's graphs run.
  std::function<Values()> finish;
  // Returns what the makers' own evaluation would score, where that is not the deployed output. It
  // is called only for a scored sample, is not timed, and gives the output `evaluated_value`.
  std::function<Value()> evaluate = {};
  // The sample was this much work, in the pipeline's `work_unit`.
  double amount = 0;
};

// A response's `finish` throws this in the place of outputs that are broken.
class NonFiniteOutput : public Error {
 public:
  NonFiniteOutput() : Error(ExitCode::limit_missed, "the model gave NaN or infinity") {}
};

// Adds the response's evaluated output to the `outputs` that it has finished, if it has one.
void add_evaluated(const Response& response, Values& outputs);

inline Response finished(Values outputs, double amount = 0) {
  return {[outputs = std::move(outputs)]() mutable { return std::move(outputs); }, {}, amount};
}

// Takes a pipeline's results. `index` is a sample's position in its batch.
class Responder {
 public:
  virtual ~Responder() = default;
  // A pipeline calls this once for each sample.
  virtual void respond(size_t index, Response response) = 0;
  // It may call this before, with a part of the result such as a first token.
  virtual void respond_in_part(size_t /*index*/, const Values& /*outputs*/) {}
};

using Batch = std::span<const LoadedSample>;

// The calls come in the order in which they are declared.
class Pipeline {
 public:
  virtual ~Pipeline() = default;

  // Returns the shape to feed each input of the main graph, with the batch axis left open. The user
  // has `narrowed` what the graph `declared`. `timed` is the sample to be timed, or null.
  virtual std::vector<Shape> settle_shapes(const std::vector<TensorSpec>& narrowed,
                                           const std::vector<TensorSpec>& declared,
                                           const LoadedSample* timed) = 0;
  // Returns whether samples are fed at sizes of their own. `shapes_for` then gives a sample's.
  virtual bool varies_shape() const { return false; }
  virtual std::vector<Shape> shapes_for(const LoadedSample& /*sample*/) const { return {}; }
  // A pipeline that `takes_sequences` may leave their axis open, and pad each batch as
  // `padded_length` says. These return a sample's length, and the most that any can have.
  virtual int64_t length_of(const LoadedSample& /*sample*/) const { return 0; }
  virtual int64_t longest_length() const { return 0; }
  // Returns all that decides the main graph's inputs, as a report states it.
  virtual std::string describe_preprocessing() const = 0;
  // Fills every slot of the inputs on which the main graph is timed, from these samples.
  virtual void write_example(Batch batch, const Tensors& inputs) const = 0;

  // Refuses outputs that are not this task's, before anything is timed.
  virtual void check(std::span<const Tensor> outputs, int64_t batch) = 0;
  virtual Legend legend() const = 0;

  // Runs the graphs on at most a batch of samples. Calibration calls this without `check`, and lets
  // the main graph give no outputs at all. The pipeline then responds to nothing.
  virtual void submit(Batch batch, Runner& runner, Responder& responder) = 0;

  virtual bool preprocesses_on_gpu(Runner& /*runner*/) const { return false; }
  // A model that draws random numbers stops doing so, so that its outputs can be compared.
  virtual void make_repeatable() {}
  // Returns the name of the main graph's stage.
  virtual const char* main_stage() const { return "compute"; }
  // Returns the unit of a response's `amount`, if samples differ in how much work they are. A
  // benchmark then reports the rate and the energy in that unit, and the time to the first part.
  virtual Text work_unit() const { return {}; }
  // Adds to a scorer's results how the pipeline came to its outputs.
  virtual void annotate(TaskResults& /*results*/) const {}
  // Refuses a setting that turned out not to fit the dataset, once that has ended.
  virtual void finish() const {}
};

inline const float* floats_of(const Tensor& tensor) {
  return reinterpret_cast<const float*>(tensor.data);
}
// Returns text for a refusal, as in "'boxes' is 1x100x4, 'scores' is 1x100".
std::string describe_tensors(std::span<const Tensor> tensors);

}  // namespace headroom
