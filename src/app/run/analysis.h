// Wires the importers to the rules: `explain` and `compare`.
#pragma once

#include "analysis/estimate/model_work.h"
#include "analysis/explain/compare.h"
#include "app/run/run.h"

namespace headroom {

struct ExplainRequest {
  // These are logs, results, folders of results and at most one model. "-" is standard input.
  Texts files;
  // The logs are taken to be of the first platform and the first mode in this.
  EstimateRequest estimate;
  Count run;
};

Record explain_files(const ExplainRequest& request, const Catalog& catalog, Progress& progress);

// Measures the scenarios by turns, in the given number of rounds, or else until each verdict is
// clear. With a `limit` on the slowdown, that is what must be clear. The records are in their
// order.
std::vector<Record> rerun_by_turns(const std::vector<Scenario>& scenarios, Count rounds,
                                   double margin, Number limit, const Texts& command,
                                   Progress& progress);

// Fills in the context of a Record that this machine did not measure.
void stamp(const Texts& command, Record& record);

}  // namespace headroom
