#include "tasks/task.h"

namespace headroom {

Shape Task::input_shape(const TensorSpec& narrowed, const TensorSpec& declared) {
  return input_.emplace(parameters(), narrowed, declared).shape();
}

void Task::preprocess(const LoadedSample& loaded, const Tensor& input, int64_t slot) const {
  image_input().write(loaded.image, input, slot);
}

Task::Prepared Task::prepare(std::span<const LoadedSample> batch, Stages& stages) {
  Prepared prepared{varies_shape() ? input_.value().room_for(batch[0].image) : stages.input(), {}};
  for (int64_t slot = 0; slot < prepared.input.shape[0]; ++slot) {
    const LoadedSample& loaded = batch[std::min(slot, std::ssize(batch) - 1)];
    try {
      prepared.placements.push_back(image_input().write(loaded.image, prepared.input, slot));
    } catch (const InputError& error) {
      throw InputError("cannot use the image {}: {}", place_of(loaded.sample), error.what());
    }
  }
  stages.lap(preprocess_stage);
  return prepared;
}

Remainder Task::look(Scene& /*scene*/) {
  throw Error(ExitCode::bug, "a bug in Headroom: this task has nothing to show in a flow");
}

}  // namespace headroom
