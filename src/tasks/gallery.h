#pragma once

#include "data/sample.h"
#include "record/task_results.h"

namespace headroom {

class VideoWriter;

// Makes a JPEG that is small enough for a report.
Picture make_picture(std::string name, std::string caption, const Image& image);

// Keeps the first results for the report, and writes all of them where the user asked.
class Gallery {
 public:
  // `render` is a folder or a video file.
  explicit Gallery(Text render);
  ~Gallery();

  // `draw` is called only if the picture is of use.
  void add(const Sample& sample, const std::string& caption, const std::function<Image()>& draw);
  void report(Outputs& outputs) const;
  void finish();

 private:
  Text render_;
  std::unique_ptr<VideoWriter> video_;
  std::vector<Picture> pictures_;
  int64_t count_ = 0;
};

}  // namespace headroom
