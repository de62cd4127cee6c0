// Takes the library's options to a model that is ready to load.
#pragma once

#include "api/engine_range.h"
#include "headroom/headroom.h"

namespace headroom::api {

// Passes notes to the caller's `on_message`, and now and then what is being done.
class Messages final : public Progress {
 public:
  explicit Messages(const ModelOptions& options) : on_message_(options.on_message) {}
  void update(std::string_view activity, std::optional<double> fraction) override;
  void note(std::string_view message) override;

 private:
  const std::function<void(const std::string&)>& on_message_;
  int64_t shown_ns_ = now_ns();
};

Scenario scenario_from(const ModelOptions& options, bool is_served);

struct PreparedModel {
  Job job;
  // These are the main graph's inputs before any conversion, if there was one.
  std::vector<TensorSpec> declared;
  std::optional<EngineRange> range;
};

// Downloads, converts and checks the model. An engine is built for the `range`, if there is one.
PreparedModel prepare_model(Scenario scenario, const std::optional<EngineRange>& range,
                            Progress& progress);

}  // namespace headroom::api
