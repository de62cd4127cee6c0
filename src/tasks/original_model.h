// Finds the model that a setup names, with the help of its task's hooks.
#pragma once

#include "tasks/model_hooks.h"

namespace headroom {

const ModelHooks& model_hooks(const Block& wrapper);

// These two return the names of the wrapper's locations: those of models, and those of plain files.
Texts model_parameters_of(const Block& wrapper);
Texts file_parameters_of(const Block& wrapper);

// Tells what a model is that was named with no preset: from what `optimize` stored with it, from
// the preset that was written for it, or from the claim of a task. Returns nothing if none tells.
std::optional<Recognition> recognize_model(const std::string& location, Progress& progress);
// Refuses what the task cannot do, and a model whose format belongs to another task.
void check_model_settings(const ModelSetup& setup);

// Tells whether the original is an export, which has to be made before anything can run.
bool needs_export(const ModelSetup& setup);
// Returns a sentence for `check` if the model would have to be downloaded or built.
Text why_not_at_hand(const ModelSetup& setup);

// Brings the model's files here, and returns it in the format that it turns out to have.
FetchedModel fetch_original(const ModelSetup& setup, Progress& progress);
// Also exports the model if it has to be, and fills the wrapper's unset parameters from what its
// files say. Converters lose that, so it is read from the original.
FetchedModel open_original(ModelSetup& setup, Progress& progress);

// Returns the model's ONNX graph. A compiled file has lost it, but the wrapper may still name the
// model that it is from.
Text source_graph(const ModelSetup& setup, const FetchedModel& model);

}  // namespace headroom
