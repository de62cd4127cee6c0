#include "tasks/text_to_image/text_to_image.h"

#include "model/formats.h"
#include "tasks/text_to_image/diffusion_model.h"
#include "tasks/text_to_image/diffusion_pipeline.h"

namespace headroom {

TaskType text_to_image_task() {
  using enum ValueType;
  const ParameterSpecs parameters = {
      {.name = "prompts", .help = "What to draw, in place of a dataset.", .arity = Arity::list},
      {"negative_prompt", text, "For SDXL: what to steer away from."},
      {.name = "image_size",
       .type = integer,
       .help = "Height and width, or one for both. By default the model's own.",
       .arity = Arity::list,
       .min = 16,
       .max = 8192},
      {.name = "steps",
       .type = integer,
       .help = "How many denoising steps make a picture.",
       .default_value = 20,
       .min = 1,
       .max = 999},
      {.name = "guidance",
       .type = number,
       .help = "How closely to follow the prompt. Above 1 it doubles SDXL's work in each step.",
       .default_value = 0,
       .min = 0,
       .max = 100},
      {.name = "text_tokens",
       .type = integer,
       .help = "For FLUX: the length that T5 pads or cuts a prompt to.",
       .min = 8,
       .max = 512},
      {"vae_path", location, "A diffusers folder or repository with a VAE to use instead."},
      {.name = "gpu_precision",
       .help = "The precision on a GPU, unless the runtime names one.",
       .default_value = "fp16",
       .choices = {"fp32", "fp16", "bf16"}},
      {.name = "reference_precision",
       .help = "Of the pictures that the quality is the distance from; none for no quality figure.",
       .default_value = "fp32",
       .choices = {"fp32", "bf16", "none"}},
      {"check_memory", boolean, "Refuse a model whose weights do not fit.", true},
      {.name = "parameter_count",
       .type = integer,
       .help = "Of the preset's own model, to tell before the download whether it fits.",
       .min = 1}};
  return {.name = "text_to_image",
          .parameters = parameters,
          .feeds_on = Content::prompts,
          .signature = fixed({.inputs = {{text_value, ValueKind::text}},
                              .outputs = {{image_value}},
                              .result_kinds = {ResultKind::values},
                              .is_stateful = true}),
          .make_pipeline = make_diffusion_pipeline,
          .make_scorer = make_picture_scorer,
          .format = diffusers_format,
          .model = diffusion_hooks()};
}

}  // namespace headroom
