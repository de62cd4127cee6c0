#include "gstreamer/pipeline.h"

#include <gst/app/gstappsink.h>
#include <gst/app/gstappsrc.h>
#include <gst/video/video.h>

#include <algorithm>

#include "common/boundary.h"

namespace headroom::gstreamer {
namespace {

constexpr const char* own_name = "headroom_end";
// A pipeline that has one of these kinds of YUV is not converted.
constexpr const char* wanted_formats =
    "video/x-raw,format=RGB; video/x-raw,format={NV12,YUY2,UYVY},interlace-mode=progressive,"
    "width=(int)[2,32768,2],height=(int)[2,32768,2]";

void describe_colours(const GstVideoInfo& info, HeadroomPulledFrame& frame) {
  if (!GST_VIDEO_INFO_IS_YUV(&info)) return;
  const GstVideoFormat format = GST_VIDEO_INFO_FORMAT(&info);
  frame.format = format == GST_VIDEO_FORMAT_NV12   ? HEADROOM_NV12
                 : format == GST_VIDEO_FORMAT_YUY2 ? HEADROOM_YUYV
                                                   : HEADROOM_UYVY;
  frame.is_full_range = info.colorimetry.range == GST_VIDEO_COLOR_RANGE_0_255 ? 1 : 0;
  if (gst_video_color_matrix_get_Kr_Kb(info.colorimetry.matrix, &frame.red_in_luma,
                                       &frame.blue_in_luma) == FALSE)
    gst_video_color_matrix_get_Kr_Kb(GST_VIDEO_COLOR_MATRIX_BT601, &frame.red_in_luma,
                                     &frame.blue_in_luma);
}

std::string message_of(GError* error) {
  std::string message = error->message;
  g_error_free(error);
  return message;
}

GstElement* parse(const std::string& description, Pipeline::End kind) {
  GError* error = nullptr;
  if (gst_init_check(nullptr, nullptr, &error) == FALSE)
    throw std::runtime_error(message_of(error));
  const std::string name = own_name;
  const std::string converter = kind == Pipeline::End::nvmm_source
                                    ? "nvvidconv ! video/x-raw(memory:NVMM),format=NV12"
                                    : std::string("videoconvert ! ") + wanted_formats;
  const std::string whole =
      kind == Pipeline::End::sink
          ? "appsrc name=" + name + " format=time ! videoconvert ! " + description
          : description + " ! " + converter + " ! appsink name=" + name +
                " sync=false max-buffers=2";
  GstElement* pipeline =
      gst_parse_launch_full(whole.c_str(), nullptr, GST_PARSE_FLAG_FATAL_ERRORS, &error);
  if (pipeline != nullptr) return pipeline;
  if (error->code == GST_PARSE_ERROR_NO_SUCH_ELEMENT) throw std::runtime_error(message_of(error));
  throw plugin::BadInput(message_of(error));
}

}  // namespace

void Pipeline::Release::operator()(GstElement* element) const {
  gst_element_set_state(element, GST_STATE_NULL);
  gst_object_unref(element);
}

Pipeline::Pipeline(const std::string& description, End kind)
    : pipeline_(parse(description, kind)),
      end_(gst_bin_get_by_name(GST_BIN(pipeline_.get()), own_name)) {
  gst_object_unref(end_);
  const GstStateChangeReturn paused = gst_element_set_state(pipeline_.get(), GST_STATE_PAUSED);
  is_live_ = paused == GST_STATE_CHANGE_NO_PREROLL;
  if (paused != GST_STATE_CHANGE_FAILURE &&
      gst_element_set_state(pipeline_.get(), GST_STATE_PLAYING) != GST_STATE_CHANGE_FAILURE)
    return;
  read_bus(GST_SECOND);
  throw std::runtime_error("it does not start");
}

// Asking for some types discards the others, which would pile up.
bool Pipeline::read_bus(GstClockTime timeout) {
  GstMessage* message =
      gst_bus_timed_pop_filtered(GST_ELEMENT_BUS(pipeline_.get()), timeout,
                                 static_cast<GstMessageType>(GST_MESSAGE_ERROR | GST_MESSAGE_EOS));
  if (message == nullptr) return false;
  std::string failure;
  if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_ERROR) {
    GError* error = nullptr;
    gchar* details = nullptr;
    gst_message_parse_error(message, &error, &details);
    // The details' first line is a place in GStreamer's source.
    const std::string more = details != nullptr ? details : "";
    g_free(details);
    failure = std::string(GST_MESSAGE_SRC_NAME(message)) + ": " + message_of(error);
    if (const size_t end = more.find('\n'); end != std::string::npos)
      failure += " (" + more.substr(end + 1) + ")";
  }
  gst_message_unref(message);
  if (!failure.empty()) throw std::runtime_error(failure);
  return true;
}

void Pipeline::release_sample() {
  if (sample_ == nullptr) return;
  if (mapped_.data != nullptr) gst_buffer_unmap(gst_sample_get_buffer(sample_), &mapped_);
  gst_sample_unref(sample_);
  sample_ = nullptr;
  mapped_.data = nullptr;
}

// A live source stamps a buffer with the pipeline's running time at its capture.
void Pipeline::describe_capture(HeadroomPulledFrame& frame) {
  const GstBuffer* buffer = gst_sample_get_buffer(sample_);
  const GstClockTime captured = gst_segment_to_running_time(
      gst_sample_get_segment(sample_), GST_FORMAT_TIME, GST_BUFFER_PTS(buffer));
  if (GstClock* clock = gst_element_get_clock(pipeline_.get())) {
    const GstClockTime now = gst_clock_get_time(clock) - gst_element_get_base_time(pipeline_.get());
    if (GST_CLOCK_TIME_IS_VALID(captured) && now > captured)
      frame.age_ns = static_cast<int64_t>(now - captured);
    gst_object_unref(clock);
  }
  // Only some sources number their frames.
  const bool is_numbered =
      GST_BUFFER_OFFSET_IS_VALID(buffer) && buffer->offset_end == buffer->offset + 1;
  if (is_numbered && buffer->offset > next_number_)
    frame.missed = static_cast<int64_t>(buffer->offset - next_number_);
  next_number_ = is_numbered ? buffer->offset_end : GST_BUFFER_OFFSET_NONE;
}

HeadroomPulledFrame Pipeline::pull(int timeout_ms) {
  release_sample();
  sample_ = gst_app_sink_try_pull_sample(GST_APP_SINK(end_), timeout_ms * GST_MSECOND);
  // An error is followed by the stream's end, and must not pass for it.
  const bool has_ended = sample_ == nullptr && gst_app_sink_is_eos(GST_APP_SINK(end_)) == TRUE;
  read_bus(0);
  if (sample_ == nullptr) return {has_ended ? HEADROOM_PULLED_END : HEADROOM_PULLED_NOTHING};

  GstVideoInfo info;
  if (gst_video_info_from_caps(&info, gst_sample_get_caps(sample_)) == FALSE ||
      gst_buffer_map(gst_sample_get_buffer(sample_), &mapped_, GST_MAP_READ) == FALSE)
    throw std::runtime_error("a frame cannot be read");
  HeadroomPulledFrame frame{HEADROOM_PULLED_FRAME,
                            info.width,
                            info.height,
                            info.stride[0],
                            mapped_.data,
                            mapped_.size,
                            static_cast<double>(info.fps_n) / std::max(1, info.fps_d)};
  describe_colours(info, frame);
  const GstCapsFeatures* features = gst_caps_get_features(gst_sample_get_caps(sample_), 0);
  if (gst_caps_features_contains(features, "memory:NVMM") == TRUE) frame.format = HEADROOM_NVMM;
  if (is_live_) describe_capture(frame);
  return frame;
}

bool Pipeline::push(const uint8_t* pixels, int width, int height, double frame_rate,
                    int64_t shown_at_ns) {
  if (read_bus(0)) throw std::runtime_error("it has ended by itself");
  GstVideoInfo info;
  gst_video_info_set_format(&info, GST_VIDEO_FORMAT_RGB, width, height);
  gst_util_double_to_fraction(frame_rate, &info.fps_n, &info.fps_d);
  if (gst_app_src_get_current_level_bytes(GST_APP_SRC(end_)) >= 2 * info.size) return false;
  GstCaps* caps = gst_video_info_to_caps(&info);
  gst_app_src_set_caps(GST_APP_SRC(end_), caps);
  gst_caps_unref(caps);

  GstBuffer* buffer = gst_buffer_new_allocate(nullptr, info.size, nullptr);
  const size_t row = size_t{3} * width;
  for (size_t y = 0; y < static_cast<size_t>(height); ++y)
    gst_buffer_fill(buffer, y * info.stride[0], pixels + y * row, row);
  GST_BUFFER_PTS(buffer) = shown_at_ns;
  GST_BUFFER_DURATION(buffer) = static_cast<GstClockTime>(GST_SECOND / frame_rate);
  if (gst_app_src_push_buffer(GST_APP_SRC(end_), buffer) != GST_FLOW_OK)
    throw std::runtime_error("it takes no more frames");
  return has_pushed_ = true;
}

void Pipeline::finish() {
  if (!has_pushed_) return;
  gst_app_src_end_of_stream(GST_APP_SRC(end_));
  if (!read_bus(10 * GST_SECOND)) throw std::runtime_error("it did not finish within 10 s");
}

}  // namespace headroom::gstreamer
