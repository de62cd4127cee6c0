// What becomes of the masks of a Segment Anything model: mean IoU, pictures, and a file of results.
#pragma once

#include "media/objects/coco_file.h"
#include "tasks/gallery.h"
#include "tasks/segment_anything/sam_score.h"
#include "tasks/task.h"

namespace headroom {

struct Segments {
  std::vector<Object> objects = {};
  // To draw. If there are any, one for each object.
  std::vector<Prompt> prompts = {};
  // Unset where the model was shown the answer: an exemplar's picture, or a video's first frame.
  bool scored = true;
};

class SamResults {
 public:
  SamResults(const TaskSetup& setup, const SamSettings& settings);

  void add(const LoadedSample& loaded, const std::optional<Truth>& truth, Segments segments);
  void report(const std::string& preprocessing, TaskResults& record) const;
  void finish();

 private:
  Text unscored_reason_;
  AnswerListener on_answer_;
  MeanIou score_;
  Gallery gallery_;
  Text predictions_;
  std::optional<CocoResultWriter> writer_;
  int64_t pictures_ = 0;
  int64_t objects_ = 0;
  int64_t non_finite_count_ = 0;
};

}  // namespace headroom
