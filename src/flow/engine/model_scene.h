// A loaded model and its task, looking at one frame after another. It stays on one thread.
#pragma once

#include "app/scenario/scenario.h"
#include "flow/engine/input_maker.h"
#include "flow/nodes/node_stats.h"
#include "measure/input_provider.h"
#include "measure/lane.h"

namespace headroom::flow {

// Tells the optimizers that the model will be given frames of any size, and batches of people.
Scenario for_live_frames(Scenario scenario);

class NonFiniteOutput : public Error {
 public:
  NonFiniteOutput() : Error(ExitCode::limit_missed, "the model gave NaN or infinity") {}
};

class ModelScene final : private Scene {
 public:
  // Loads it, runs it once, and captures its graph if its shape is known.
  ModelScene(Job job, int priority);

  Legend legend() const { return task().legend(); }
  void describe(NodeModel& about) const;
  pid_t process() { return lane_.session().process(); }

  // Some models take frames at their own size, so a graph can be captured only once that is known.
  bool needs_fitting(const Image& image) const;
  void fit_to(const Image& image);

  // `people` may be null. The remainder throws NonFiniteOutput in place of a result that is broken.
  Remainder look(const Packet& packet, const std::vector<Object>* people, StageTimes& times);

 private:
  Task& task() const { return *feed_.bare_task(); }
  void settle_batch(const std::vector<TensorSpec>& declared);
  void capture(const Tensors& inputs, const Tensors& outputs, const Tensors& others);
  void choose_preprocessing();
  Tensors run_main(const Tensor& input, bool keeps);
  void look_for_nan(const Tensors& outputs);

  const Image& picture() const override { return *image_; }
  const std::vector<Object>* people() const override { return people_; }
  Fitted fit() override;
  Tensor cut(std::span<const Warp> crops) override;
  const Tensor& input() override { return maker_.value().host_input(); }
  Tensors run_main(const Tensor& input) override { return run_main(input, false); }
  Tensors run_main_and_keep(const Tensor& input) override {
    return run_main(input, lane_.shares_device_memory());
  }
  const std::vector<TensorSpec>& inputs_of(const std::string& graph) override;
  Tensors run(const std::string& graph, Tensors inputs) override;
  void lap(const char* stage) override;
  void skip() override { lap(postprocess_stage); }

  Job job_;
  Feed feed_;
  Lane lane_;
  RuntimeInfo runtime_;
  bool may_capture_ = false;
  Shape shape_;
  bool is_fitted_ = false;
  std::optional<GpuFrames> gpu_;
  std::optional<InputMaker> maker_;
  std::map<std::string, std::vector<TensorSpec>> side_inputs_;

  const Image* image_ = nullptr;
  const std::vector<Object>* people_ = nullptr;
  StageTimes* times_ = nullptr;
  int64_t since_ns_ = 0;
  int64_t looks_ = 0;
  bool has_seen_nan_ = false;
};

}  // namespace headroom::flow
