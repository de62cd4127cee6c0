#pragma once

#include "measure/input_plan.h"
#include "measure/job.h"
#include "tasks/generative_pipeline.h"
#include "tasks/presets.h"

namespace headroom {

// Provides the inputs on which a job's main graph is timed: from the dataset through the task's
// pipeline, from the user's files, or made up. It loads no model.
class InputProvider {
 public:
  // Reads the dataset's list. The job must outlive the provider.
  explicit InputProvider(const Job& job);

  // Settles the shapes, and makes the inputs.
  void fit(const std::vector<TensorSpec>& declared);
  // Takes the inputs from a generative pipeline instead.
  void take_example(Runner& runner);

  const Tensors& inputs() const { return plan_.tensors; }
  // These differ from `inputs`, if that can be arranged.
  const Tensors& others() const { return others_; }
  int64_t batch() const { return plan_.batch; }
  // These are the inputs as they are fed, with the names of their axes.
  const std::vector<TensorSpec>& fed() const { return fed_; }
  // Returns the sizes of the axes that the user named, and that of any sequences.
  const AxisSizes& axes() const { return axes_; }
  // Returns whether each batch of sequences is fed at a length of its own.
  bool has_open_length() const { return has_open_length_; }
  // Returns made-up inputs with sequences of this length.
  Tensors inputs_of_length(int64_t length, size_t variation) const;
  // Returns where the inputs come from, as a report states it.
  std::string source() const;
  // Returns `inputs` for index 0, and then others with new made-up data of several kinds. Inputs
  // that all come from files have only the one variation.
  Tensors variation(size_t index) const;
  size_t variation_count(size_t most) const;
  // Returns `inputs` with the made-up ones drawn again.
  Tensors redrawn(size_t index) const;
  // Returns whether any values are random, and not the user's or the only sound ones.
  bool has_random_values() const;
  // Draws the random floats from other ranges until `is_sound` accepts the inputs. If it accepts
  // none, they stay as they were.
  void find_range(const std::function<bool()>& is_sound);
  // Returns the made-up inputs whose values may change the time.
  Texts inputs_affecting_time() const;

  // Returns whether the dataset's first pictures are fed at other shapes than `inputs` has.
  bool has_other_shapes() const;

  // Returns null unless the job has a dataset with samples for the pipeline.
  const Selection* selection() const { return selection_ ? &*selection_ : nullptr; }
  // Returns the pipeline even when there is no dataset, and null for a bare model.
  Pipeline* pipeline() const { return pipeline_.get(); }
  GenerativePipeline* generative() const { return dynamic_cast<GenerativePipeline*>(pipeline()); }
  const Signature& signature() const { return signature_; }
  // Returns whether the pipeline has settled the shapes, which it does unless the user gave files.
  bool takes_samples() const { return takes_samples_; }

 private:
  void narrow_by_dataset(TensorSpec& input) const;
  std::vector<LoadedSample> load_first(int64_t count) const;
  std::vector<LoadedSample> load_typical(int64_t size) const;
  int64_t timed_length(std::span<const LoadedSample> timed, int64_t size) const;
  void make_up_inputs();
  uint64_t seed() const { return job_.benchmark.get<uint64_t>("seed") * 1000; }

  const Job& job_;
  Signature signature_;
  std::optional<Selection> selection_;
  std::unique_ptr<Pipeline> pipeline_;
  bool takes_samples_ = false;
  bool has_open_length_ = false;
  std::vector<TensorSpec> fed_;
  AxisSizes axes_;
  InputPlan plan_;
  Tensors others_;
};

}  // namespace headroom
