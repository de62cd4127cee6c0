// Wires the importers and the predictions to the rules, for `explain`.
#pragma once

#include "analysis/estimate/model_work.h"

namespace headroom {

struct ExplainRequest {
  // These are logs, results, folders of results, models or a flow. "-" is standard input.
  Texts files;
  // The logs are taken to be of the first platform and the first mode in this.
  EstimateRequest estimate;
  Count run;
};

Record explain_files(const ExplainRequest& request, const Catalog& catalog, Progress& progress);

}  // namespace headroom
