// A user's pipeline, with Headroom at one end of it. For GStreamer 1.16 and later.
#pragma once

#include <gst/gst.h>

#include <memory>
#include <string>

#include "headroom/gstreamer_plugin.h"

namespace headroom::gstreamer {

class Pipeline {
 public:
  enum class End { source, nvmm_source, sink };

  Pipeline(const std::string& description, End kind);
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;
  ~Pipeline() { release_sample(); }

  bool is_live() const { return is_live_; }
  HeadroomPulledFrame pull(int timeout_ms);

  bool push(const uint8_t* pixels, int width, int height, double frame_rate, int64_t shown_at_ns);
  void finish();

 private:
  struct Release {
    void operator()(GstElement* element) const;
  };

  // Throws the error that an element has posted. Returns whether the stream has ended.
  bool read_bus(GstClockTime timeout);
  void describe_capture(HeadroomPulledFrame& frame);
  void release_sample();

  std::unique_ptr<GstElement, Release> pipeline_;
  // Our appsink or appsrc, which the pipeline owns.
  GstElement* end_ = nullptr;
  bool is_live_ = false;
  bool has_pushed_ = false;
  GstSample* sample_ = nullptr;
  GstMapInfo mapped_{.flags = GST_MAP_READ};
  guint64 next_number_ = GST_BUFFER_OFFSET_NONE;
};

}  // namespace headroom::gstreamer
