#include "measure/generator.h"

#include "measure/language_generator.h"
#include "measure/picture_generator.h"
#include "tasks/presets.h"
#include "tasks/text_generation/language.h"

namespace headroom {

std::unique_ptr<Generator> load_generator(const Job& job) {
  if (is_language_model(job.model_wrapper)) return load_language_generator(job);
  if (task_of(job.model_wrapper).feeds_on == Content::prompts) return load_picture_generator(job);
  return nullptr;
}

}  // namespace headroom
