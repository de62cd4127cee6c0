#include "hardware/probe/compute.h"

#include <cmath>

#include "base/text.h"
#include "hardware/probe/ladder.h"

namespace headroom {
namespace {

bool is_sparse(const std::string& precision) { return precision.ends_with("_sparse"); }
std::string base_of(const std::string& precision) { return split(precision, '_')[0]; }

double bytes_of(const std::string& type) {
  return parse_number(type.substr(type.find_first_of("0123456789"))).value() / 8;
}

bool has_precision(const std::string& precision, double capability) {
  const std::map<std::string, double> since = {
      {"fp32", 0}, {"fp16", 0}, {"int8", 7.2}, {"tf32", 8}, {"bf16", 8}, {"fp8", 8.9}, {"fp4", 10}};
  return capability >= since.at(base_of(precision)) && (!is_sparse(precision) || capability >= 8);
}

Json loops_request(const std::string& precision) {
  return {
      {"measure", "loops"}, {"precision", base_of(precision)}, {"sparse", is_sparse(precision)}};
}

Json gemm_request(const std::string& precision, const Shape& shape, const std::string& layout) {
  return {{"measure", "gemm"},
          {"precision", base_of(precision)},
          {"sparse", is_sparse(precision)},
          {"m", shape[0]},
          {"n", shape[1]},
          {"k", shape[2]},
          {"layout", layout}};
}

double operations_of(const Shape& shape) {
  return 2.0 * static_cast<double>(shape[0]) * static_cast<double>(shape[1]) *
         static_cast<double>(shape[2]);
}

}  // namespace

Texts known_precisions() {
  return words(
      "fp32 tf32 tf32_sparse fp16 fp16_sparse bf16 bf16_sparse fp8 fp8_sparse int8 int8_sparse fp4 "
      "fp4_sparse");
}

ComputeProbe::ComputeProbe(ProbeClient& client, const GpuTarget& target, Texts precisions,
                           Probe& probe)
    : client_(client), target_(target), precisions_(std::move(precisions)), probe_(probe) {
  const bool all = precisions_.empty();
  if (all) precisions_ = known_precisions();
  std::erase_if(precisions_, [&](const std::string& precision) {
    if (has_precision(precision, parse_number(target.gpu.compute_capability).value())) return false;
    if (!all) probe.skipped.push_back({precision, "this GPU does not have it"});
    return true;
  });
  if (const auto idle = client.measure("the GPU's clock", {{"measure", "idle_clock"}}))
    probe.gpu_clock_mhz = idle->at("clock_mhz");
  const Number of_mode = target.platform ? target.platform->gpu_clock_mhz : Number();
  clock_mhz_ = probe.gpu_clock_mhz.value_or(of_mode.value_or(client.max_clock_mhz()));
}

Number ComputeProbe::peak_at(const std::string& precision, double clock_mhz) const {
  if (target_.definition == nullptr || !target_.definition->ops_per_sm_clock.contains(precision))
    return {};
  return static_cast<double>(target_.gpu.sm_count) * clock_mhz *
         target_.definition->ops_per_sm_clock.at(precision) / 1e6;
}

void ComputeProbe::refuse_above_peak(const std::string& precision, const std::string& name,
                                     double tops) const {
  const double of_platform =
      target_.definition != nullptr ? target_.definition->info.gpu_clock_mhz.value_or(0) : 0;
  const Number limit =
      peak_at(precision, std::max({clock_mhz_, client_.max_clock_mhz(), of_platform}));
  // The margin is for the timers.
  if (limit && tops > 1.02 * *limit) throw ImpossibleResult(name, tops, *limit, "TOPS");
}

// The largest power of two that takes some 25 ms at most, and whose three matrices and a compressed
// copy leave most of the memory free.
int64_t ComputeProbe::side_for(const std::string& precision) const {
  const double tops =
      peak_at(precision, clock_mhz_)
          .value_or(static_cast<double>(target_.gpu.sm_count) * clock_mhz_ * 256 / 1e6);
  int64_t side = 8192;
  const auto too_large = [&] {
    return operations_of({side, side, side}) / (tops * 1e12) > 0.025 ||
           20.0 * static_cast<double>(side * side) > client_.free_bytes() / 2;
  };
  while (side > 512 && too_large()) side /= 2;
  return side;
}

std::optional<GemmResult> ComputeProbe::gemm(const std::string& precision, const Shape& shape,
                                             const std::string& layout) {
  const std::string name = fmt::format("{} {} {}", precision, to_string(shape), layout);
  const auto reply = client_.attempt(name, gemm_request(precision, shape, layout));
  if (!reply) return {};
  GemmResult result{precision, shape, layout, reply->at("output_type"), reply->at("searched_ms")};
  const auto elements = [&](size_t a, size_t b) {
    return static_cast<double>(shape[a] * shape[b]);
  };
  // A sparse A is half its values, and their places.
  const double bytes = ((is_sparse(precision) ? 0.5 : 1) * elements(0, 2) + elements(1, 2)) *
                           bytes_of(base_of(precision)) +
                       elements(0, 1) * bytes_of(result.output_type);
  result.tops = operations_of(shape) / result.time_ms / 1e9;
  result.default_tops = operations_of(shape) / reply->at("default_ms").get<double>() / 1e9;
  result.gb_per_s = bytes / result.time_ms / 1e6;
  result.fits_in_cache = bytes <= client_.cache_bytes();
  result.algorithm = reply->at("algorithm");
  result.algorithms_tried = reply->at("algorithms_tried");
  result.kernels = reply->at("kernels").get<Texts>();
  refuse_above_peak(precision, name, std::max(result.tops, result.default_tops));
  return result;
}

void ComputeProbe::add_loops(Ladder& ladder) {
  const auto reply = client_.attempt(ladder.name + " loops", loops_request(ladder.name));
  if (!reply || reply->at("loops").empty()) {
    ladder.rungs.push_back(
        {"loop",
         {},
         "",
         reply ? "Headroom has no loop for this precision on this GPU" : client_.failure()});
    return;
  }
  bool is_first = true;
  for (const Json& loop : reply->at("loops")) {
    const std::string instruction = loop.at("instruction");
    Rung rung{is_first ? "loop" : instruction,
              {},
              std::string(trim(instruction + " " + loop.at("shape").get<std::string>())) +
                  " in a loop, with no memory traffic"};
    if (loop.contains("wrong")) {
      client_.note_wrong(ladder.name + " " + instruction, loop["wrong"]);
      rung.reason = client_.failure();
    } else {
      rung.tops = loop.at("tops");
      rung.clock_mhz = loop.at("clock_mhz");
      refuse_above_peak(ladder.name, ladder.name + " " + instruction, *rung.tops);
    }
    (std::exchange(is_first, false) ? ladder.rungs : ladder.asides).push_back(rung);
  }
}

void ComputeProbe::add_library(Ladder& ladder) {
  const int64_t side = side_for(ladder.name);
  const Shape square = {side, side, side};
  LibraryResults results{gemm(ladder.name, square, "TN")};
  if (!results.square) {
    ladder.rungs.push_back({"library", {}, "", client_.failure()});
    return;
  }
  results.other_layout = gemm(ladder.name, square, "NN");
  results.other_layout_failure = client_.failure();
  // The default counts too, or noise would pick between two layouts whose best are alike.
  const auto merit = [](const GemmResult& result) { return result.tops + result.default_tops / 4; };
  if (results.other_layout && merit(*results.other_layout) > merit(*results.square))
    std::swap(results.square, results.other_layout);

  // Tiles of 128 rows that divide among the SMs leave none of them idle in the last wave.
  const int64_t wave = 64 * (target_.gpu.sm_count + target_.gpu.sm_count % 2);
  const int64_t fitted = std::max(wave, (side + wave / 2) / wave * wave);
  results.best = std::ranges::max(*results.square, results.other_layout.value_or(GemmResult()), {},
                                  &GemmResult::tops);
  for (const Shape& shape : {Shape{side / 2, side / 2, side / 2}, Shape{fitted, side, side}}) {
    if (shape == square || shape[0] > 1.25 * static_cast<double>(side)) continue;
    const auto result = gemm(ladder.name, shape, results.square->layout);
    if (result && result->tops > results.best.tops) results.best = *result;
  }
  probe_.best_gemms.push_back(results.best);
  add_library_rungs(results, ladder);
}

void ComputeProbe::measure_ladders() {
  Json loops = Json::array();
  for (const std::string& precision : precisions_) loops.push_back(loops_request(precision));
  client_.attempt("compiling kernels", {{"measure", "compile"}, {"loops", loops}});
  for (const std::string& precision : precisions_) {
    Ladder ladder{precision};
    add_theoretical_rungs(target_, peak_at(precision, clock_mhz_), clock_mhz_,
                          probe_.gpu_clock_mhz.has_value(), ladder);
    add_loops(ladder);
    explain_loop(target_, clock_mhz_, ladder);
    add_library(ladder);
    probe_.compute.push_back(ladder);
  }
}

void ComputeProbe::time_shape(const Shape& shape) {
  for (const std::string& precision : precisions_) {
    for (const std::string layout : {"TN", "NN"}) {
      if (const auto result = gemm(precision, shape, layout)) {
        probe_.user_gemms.push_back(*result);
      } else if (layout == "TN") {
        probe_.skipped.push_back(
            {fmt::format("{} {}", precision, to_string(shape)), client_.failure()});
      }
    }
  }
}

std::pair<Json, double> ComputeProbe::load_request() const {
  const Shape shape(3, side_for("fp16"));
  Json request = gemm_request("fp16", shape, "TN");
  request["measure"] = "load";
  return {request, operations_of(shape)};
}

}  // namespace headroom
