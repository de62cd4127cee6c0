// The steps of a scenario that are a language model's own.
#pragma once

#include "hardware/platform/catalog.h"
#include "measure/job.h"
#include "model/source/model_files.h"

namespace headroom {

// Refuses what would have no effect on one, and its runtime for any other model.
void check_language_settings(const Scenario& scenario);

// What it needs of the named platform, or else of this machine. Empty if that would take the
// network or a conversion.
std::optional<LanguageModel> weigh_language_model(const Scenario& scenario);
// What `check` has to say of the fit and of the text.
std::vector<std::string> check_language_files(const Scenario& scenario);

// Refuses one that does not fit, wherever it can before anything is downloaded.
FetchedModel fetch_language_model(const Scenario& scenario, Progress& progress);

// Has the job's reference model, if it has one, read the text first.
void prepare_scoring(Job& job, const HeadroomGpu* gpu, Progress& progress);

// Adds what the worker cannot know: the fit, each test's energy, and its share of the bandwidth.
void complete_language_record(const Scenario& scenario, const fs::path& file, Record& record);

// For `explain`: the same from the header alone. `platform` is empty for this machine's CPU.
Record estimate_language_model(const std::string& location, const Text& platform,
                               const Catalog& catalog, Progress& progress);

}  // namespace headroom
