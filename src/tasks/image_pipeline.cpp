#include "tasks/image_pipeline.h"

namespace headroom {
namespace {

template <typename Work>
void naming_the_image(const Sample& sample, const Work& work) {
  try {
    work();
  } catch (const InputError& error) {
    if (place_of(sample).empty()) throw;
    throw InputError("cannot use the image {}: {}", place_of(sample), error.what());
  }
}

// Returns a function that gives what `work` gave just now, or throws what it threw.
template <typename Result>
std::function<Result()> result_now(const std::function<Result()>& work) {
  try {
    return [result = work()]() mutable { return std::move(result); };
  } catch (const InputError&) {
    // NaN may be the cause, and that is known only once the batch has ended.
    return [failure = std::current_exception()]() -> Result { std::rethrow_exception(failure); };
  }
}

// Outputs on the GPU last only until the next run, and only this thread may read them.
Response done_now(const Response& response, StageClock& clock) {
  Response done{result_now(response.finish)};
  clock.lap(postprocess_stage);
  if (response.evaluate) clock.leave_out([&] { done.evaluate = result_now(response.evaluate); });
  return done;
}

}  // namespace

std::vector<Shape> ImagePipeline::settle_shapes(const std::vector<TensorSpec>& narrowed,
                                                const std::vector<TensorSpec>& declared,
                                                const LoadedSample* timed) {
  if (narrowed.size() != 1)
    throw InputError("the preset is for models with one input, and this has {}", narrowed.size());
  const Size size = timed != nullptr ? timed->inputs.get<SharedImage>(image_value).size()
                                     : ImageInput::usual_camera;
  return {format_.emplace(make_format(narrowed.at(0), declared.at(0), size)).shape()};
}

std::vector<Shape> ImagePipeline::shapes_for(const LoadedSample& sample) const {
  return {format().shape_for(sample.inputs.get<SharedImage>(image_value).size())};
}

void ImagePipeline::write_example(Batch batch, const Tensors& inputs) const {
  for (int64_t slot = 0; slot < inputs[0].shape[0]; ++slot) {
    const LoadedSample& loaded = batch[std::min(slot, std::ssize(batch) - 1)];
    naming_the_image(loaded.sample, [&] { write_slot(loaded.image(), inputs[0], slot); });
  }
}

ImageOps::Fitted ImagePipeline::fit(Batch batch, Runner& runner) const {
  std::vector<SharedImage> images;
  for (const LoadedSample& loaded : batch) {
    const SharedImage& image = images.emplace_back(loaded.inputs.get<SharedImage>(image_value));
    naming_the_image(loaded.sample, [&] { format().check_fits(image.size()); });
  }
  ImageOps::Fitted fitted =
      runner.images().fit(format(), runner.graph().for_count(std::ssize(batch)), images);
  runner.clock().lap(preprocess_stage);
  return fitted;
}

void ImagePipeline::run_whole(Batch batch, Runner& runner, Responder& responder,
                              const std::function<Response(const LoadedSample&, Slot)>& respond,
                              bool reads_gpu) const {
  const auto [input, placements] = fit(batch, runner);
  Graph& graph = runner.graph().for_count(std::ssize(batch));
  const Tensors outputs = as_floats(reads_gpu ? graph.run_on_device({input}) : graph.run({input}));
  for (int64_t slot = 0; slot < std::ssize(batch) && !outputs.empty(); ++slot) {
    Response response = respond(batch[slot], {outputs, slot, placements[slot]});
    if (is_on_gpu(outputs[0])) response = done_now(response, runner.clock());
    responder.respond(slot, std::move(response));
  }
}

}  // namespace headroom
