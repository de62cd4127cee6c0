// Scores a Segment Anything model's masks by mean IoU, draws them, and writes them as COCO's
// results.
#pragma once

#include "tasks/scorer.h"
#include "tasks/segment_anything/sam_settings.h"
#include "tasks/signature.h"

namespace headroom {

struct Segments {
  Objects objects = {};
  // If there are any prompts, there is one for each object.
  std::vector<Prompt> prompts = {};
  // This is unset where the model was shown the answer, as in a video's first frame.
  bool scored = true;
};

// Returns the segments as a pipeline's outputs.
Values outputs_of(Segments segments);
inline Legend sam_legend() { return {.kind = ResultKind::masks, .has_classes = false}; }
Signature sam_signature(const Parameters& parameters);

std::unique_ptr<Scorer> make_sam_scorer(ScorerSetup setup);

}  // namespace headroom
