#include "common/boundary.h"
#include "gstreamer/pipeline.h"

struct HeadroomPipeline : headroom::gstreamer::Pipeline {
  using Pipeline::Pipeline;
};

HEADROOM_EXPORT const HeadroomGstreamerApi* headroom_gstreamer_plugin() {
  using headroom::plugin::guarded;
  using End = HeadroomPipeline::End;
  static const HeadroomGstreamerApi table = {
      HEADROOM_GSTREAMER_ABI,
      [](const char* description, int32_t in_nvmm, HeadroomPipeline** pipeline, int32_t* is_live,
         HeadroomError* error) {
        return guarded(error, [&] {
          *pipeline =
              new HeadroomPipeline(description, in_nvmm != 0 ? End::nvmm_source : End::source);
          *is_live = static_cast<int32_t>((*pipeline)->is_live());
        });
      },
      [](HeadroomPipeline* pipeline, int32_t timeout_ms, HeadroomPulledFrame* frame,
         HeadroomError* error) {
        return guarded(error, [&] { *frame = pipeline->pull(timeout_ms); });
      },
      [](const char* description, HeadroomPipeline** pipeline, HeadroomError* error) {
        return guarded(error, [&] { *pipeline = new HeadroomPipeline(description, End::sink); });
      },
      [](HeadroomPipeline* pipeline, const uint8_t* pixels, int32_t width, int32_t height,
         double frame_rate, int64_t shown_at_ns, int32_t* taken, HeadroomError* error) {
        return guarded(error, [&] {
          *taken =
              static_cast<int32_t>(pipeline->push(pixels, width, height, frame_rate, shown_at_ns));
        });
      },
      [](HeadroomPipeline* pipeline, HeadroomError* error) {
        return guarded(error, [&] { pipeline->finish(); });
      },
      [](HeadroomPipeline* pipeline) { delete pipeline; }};
  return &table;
}
