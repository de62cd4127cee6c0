#include "flow/engine/frame_gallery.h"

#include "flow/nodes/painter.h"
#include "tasks/gallery.h"

namespace headroom::flow {

// Frames are taken ever further apart, so the last few span most of a run of any length.
void FrameGallery::offer(const std::string& node, std::shared_ptr<const Frame> frame,
                         std::shared_ptr<const Result> result) {
  if (!frame->image || (result->objects.empty() && result->depth.values.empty())) return;
  const std::scoped_lock lock(mutex_);
  if (count_++ < next_) return;
  // Nodes and sources take turns, and each should be seen.
  const bool is_repeated =
      !kept_.empty() && kept_.back().node == node && count_ - next_ < next_ / 8;
  if (is_repeated) return;
  next_ = count_ + count_ / 2;
  kept_.push_back({node, std::move(frame), std::move(result)});
  if (kept_.size() > capacity_) kept_.pop_front();
}

std::vector<Picture> FrameGallery::draw() const {
  constexpr size_t most_named = 6;
  const std::scoped_lock lock(mutex_);
  return collect(kept_, [](const Kept& kept) {
    const Legend& legend = *kept.result->legend;
    Texts named;
    for (const Object& object : kept.result->objects) {
      if (object.score >= legend.draw_threshold && named.size() < most_named)
        named.push_back(describe_object(object, legend.class_name(object.label)));
    }
    const Answer answer{kept.result};
    return make_picture(fmt::format("{}, frame {}", kept.node, kept.frame->id), join(named, "; "),
                        paint_results(*kept.frame, {&answer, 1}, 0.5));
  });
}

}  // namespace headroom::flow
