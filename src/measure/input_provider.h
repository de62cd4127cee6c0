#pragma once

#include "measure/input_plan.h"
#include "measure/job.h"
#include "tasks/presets.h"

namespace headroom {

// A job's source of inputs: a dataset through its task, the user's files, or random data.
class Feed {
 public:
  // Reads the dataset's list, which needs no model yet. `on_answer` is shown what the task makes of
  // each sample.
  explicit Feed(const Job& job, AnswerListener on_answer = {});

  // Settles the shapes, and makes the inputs for timing.
  void fit(const std::vector<TensorSpec>& declared);

  const std::vector<Tensor>& inputs() const { return plan_.tensors; }
  // Different from `inputs`, if that can be arranged.
  const std::vector<Tensor>& others() const { return others_; }
  int64_t batch() const { return plan_.batch; }
  std::string source() const;
  // Without a dataset: `inputs`, and then others with new made-up data of several kinds. Files
  // alone give just one.
  std::vector<Tensor> variation(size_t index) const;
  size_t variation_count(size_t most) const;
  // Returns `inputs` with the made-up ones drawn again.
  std::vector<Tensor> redrawn(size_t index) const;
  // Whether any values are random, and not the user's or the only sound ones.
  bool has_random_values() const;
  // Draws the random floats from other ranges until `is_sound` accepts the inputs. If it accepts
  // none, they stay as they were.
  void find_range(const std::function<bool()>& is_sound);
  // Returns the made-up inputs whose values may change the time.
  std::vector<std::string> inputs_affecting_time() const;

  bool takes_images() const { return takes_images_; }
  std::string describe_preprocessing() const;

  // Both are null without a dataset to score.
  const Selection* selection() const { return selection_ ? &*selection_ : nullptr; }
  Task* task() const { return selection_ ? task_.get() : nullptr; }

  // With or without one. Null for a model that is not fed pictures.
  Task* bare_task() const { return task_.get(); }

  // A short batch is filled up with its last picture, since shapes are fixed.
  void preprocess(const std::vector<LoadedSample>& batch, const Tensor& input) const;

 private:
  void narrow_by_dataset(TensorSpec& input) const;
  void load_first_batch();
  void make_up_inputs();
  uint64_t seed() const { return job_.benchmark.get<uint64_t>("seed") * 1000; }

  const Job& job_;
  std::optional<Selection> selection_;
  std::unique_ptr<Task> task_;
  bool takes_images_ = false;
  InputPlan plan_;
  std::vector<Tensor> others_;
};

}  // namespace headroom
