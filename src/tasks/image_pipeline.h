#pragma once

#include "tasks/pipeline.h"

namespace headroom {

// This is the base of pipelines whose main graph takes one batch of pictures.
class ImagePipeline : public Pipeline {
 public:
  explicit ImagePipeline(Parameters parameters) : parameters_(std::move(parameters)) {}

  std::vector<Shape> settle_shapes(const std::vector<TensorSpec>& narrowed,
                                   const std::vector<TensorSpec>& declared,
                                   const LoadedSample* timed) override;
  bool varies_shape() const override { return format().varies(); }
  std::vector<Shape> shapes_for(const LoadedSample& sample) const override;
  std::string describe_preprocessing() const override { return format().describe(); }
  void write_example(Batch batch, const Tensors& inputs) const override;
  bool preprocesses_on_gpu(Runner& runner) const override {
    return runner.images().uses_gpu(format(), runner.graph());
  }

 protected:
  const Parameters& parameters() const { return parameters_; }
  const ImageInput& format() const { return format_.value(); }

  // A task overrides this to fill in sides that the graph leaves open, or to add to the parameters.
  virtual ImageInput make_format(const TensorSpec& narrowed, const TensorSpec& declared,
                                 Size timed) const {
    return {parameters_, narrowed, declared, timed};
  }
  virtual void write_slot(const Image& image, const Tensor& input, int64_t slot) const {
    format().write(image, input, slot);
  }

  // Makes the main graph's input from the whole pictures, and laps the preprocessing.
  ImageOps::Fitted fit(Batch batch, Runner& runner) const;

  // Runs the main graph on the whole pictures, and responds to each with what `respond` returns. If
  // the response `reads_gpu`, outputs may stay there, and all its work is then done at once.
  struct Slot {
    // These are the whole batch's outputs, of which `index` is this picture's row.
    Tensors outputs;
    int64_t index = 0;
    Placement placement;
  };
  void run_whole(Batch batch, Runner& runner, Responder& responder,
                 const std::function<Response(const LoadedSample&, Slot)>& respond,
                 bool reads_gpu = false) const;

 private:
  Parameters parameters_;
  std::optional<ImageInput> format_;
};

}  // namespace headroom
