#include "tasks/text_to_image/text_to_image.h"

#include "model/formats.h"
#include "tasks/text_to_image/diffusion_pipeline.h"

namespace headroom {

TaskType text_to_image_task() {
  using enum ValueType;
  const ParameterSpecs parameters = {
      {"prompts", list_of(text), "What to draw, in place of a dataset."},
      {"negative_prompt", text, "For SDXL: what to steer away from."},
      {"image_size", list_of(integer),
       "Height and width, or one for both. By default the model's own.", between(16, 8192)},
      {"steps", integer, "How many denoising steps make a picture.", 20, between(1, 999)},
      {"guidance", number,
       "How closely to follow the prompt. Above 1 it doubles SDXL's work in each step.", 0,
       between(0, 100)},
      {"text_tokens", integer, "For FLUX: the length that T5 pads or cuts a prompt to.",
       between(8, 512)},
      {"vae_path", location, "A diffusers folder or repository with a VAE to use instead."},
      {"gpu_precision", text, "The precision on a GPU, unless the runtime names one.", "fp16",
       one_of({"fp32", "fp16", "bf16"})},
      {"reference_precision", text,
       "The precision of the reference pictures that quality is measured against. none skips that "
       "measurement.",
       "fp32", one_of({"fp32", "bf16", "none"})},
      {"check_memory", boolean, "Refuse a model whose weights do not fit.", true},
      {"parameter_count", integer,
       "The size of the preset's own model, which tells before the download whether it fits.",
       at_least(1)}};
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
          .model = diffusion_hooks(),
          .scores_itself = true};
}

}  // namespace headroom
