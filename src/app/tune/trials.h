// A search asks the machine that measures through this interface.
#pragma once

#include "app/run/optimization.h"
#include "app/tune/variant.h"

namespace headroom {

// With neither limit, the scenario's own hold.
struct TrialLength {
  Count iterations = {};
  Number duration_s = {};
  bool is_brief = false;
  // The pipeline is timed on at least this many batches, or not at all.
  int64_t pipeline_batches = 0;
  // The search goes by the pipeline's figures, so the trial must have them at any cost.
  bool needs_pipeline = false;
  // The Record's `layers` are to be the nodes of the ONNX graph, each with its time.
  bool times_nodes = false;
};

class Trials {
 public:
  virtual ~Trials() = default;
  virtual Record time(const Variant& variant, const TrialLength& length) = 0;
  // Returns the variant's quality, and its fidelity to the original.
  virtual Record score(const Variant& variant) = 0;
  // Returns a hash that changes with the software that made one of those Records.
  virtual std::string stamp_software(const Record& record) = 0;
};

class LocalTrials final : public Trials {
 public:
  LocalTrials(Texts command, Progress& progress)
      : command_(std::move(command)), progress_(progress) {}

  Record time(const Variant& variant, const TrialLength& length) override;
  Record score(const Variant& variant) override;
  std::string stamp_software(const Record& record) override;

 private:
  Optimization& optimized(const Variant& variant);

  Texts command_;
  Progress& progress_;
  // These two are kept by family and batch size.
  std::map<std::pair<std::string, Count>, Optimization> optimized_;
  std::map<std::pair<std::string, Count>, Error> failures_;
  // The original's outputs are kept by what it is fed.
  std::map<std::string, Evaluation> references_;
};

}  // namespace headroom
