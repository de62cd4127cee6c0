// trtexec's log, from TensorRT 7 on.
#include <algorithm>

#include "analysis/logs/calendar.h"
#include "analysis/logs/cells.h"
#include "analysis/logs/readers.h"
#include "analysis/logs/trtexec_messages.h"
#include "base/files.h"
#include "base/text.h"
#include "record/activities.h"

namespace headroom {
namespace {

struct TaggedLine {
  std::string text;
  char level = 0;
  std::string_view date;
};

// Splits "[05/13/2026-12:54:14] [I] [TRT] ...". A paste may lack any of the tags, and whatever
// stands before them is a prefix of some other program's.
TaggedLine split_tags(std::string_view text) {
  TaggedLine line;
  const std::string_view head = text.substr(0, 256);
  size_t start = head.find("&&&& ");
  for (size_t at = head.find('['); at < start; at = head.find('[', at + 1)) {
    const std::string_view tag = text.substr(at + 1);
    const bool is_level = tag.size() >= 2 && tag[1] == ']' && contains("IWEVF", tag.substr(0, 1));
    if (is_level || seconds_of_date(tag.substr(0, 19))) start = at;
  }
  if (start != std::string_view::npos) text.remove_prefix(start);
  while (text.starts_with('[')) {
    const size_t end = text.substr(0, 24).find(']');
    if (end == std::string_view::npos) break;
    const std::string_view tag = text.substr(1, end - 1);
    if (tag.size() != 1 && tag != "TRT" && (tag.empty() || !is_digit(tag[0]))) break;
    if (tag.size() == 1) line.level = tag[0];
    if (tag.size() == 19) line.date = tag;
    text = trim(text.substr(end + 1));
  }
  line.text = squeezed(text);
  return line;
}

// "4,005 ms" may be four or four thousand, which the log's other times settle. If none does, the
// comma is the decimal mark, since trtexec gives each time six digits.
char decimal_mark_of(const Log& log) {
  bool has_comma = false;
  for (const Line& line : log.lines) {
    if (line.taken || !(contains(line.text, " ms") || contains(line.text, "qps"))) continue;
    const Cells all = words(line.text);
    for (size_t i = 1; i < all.size(); ++i) {
      if (!all[i].starts_with("ms") && all[i] != "qps") continue;
      if (const char mark = proven_mark(all[i - 1])) return mark;
      has_comma |= contains(all[i - 1], ",");
    }
  }
  return has_comma ? ',' : '.';
}

Count count_after(std::string_view text, std::string_view marker) {
  std::string_view rest = after(text, marker).value_or("");
  std::string digits(take_word(rest));
  // Some locales group digits with spaces.
  for (auto group = take_word(rest); group.size() == 3 && all_of(group, is_digit);
       group = take_word(rest))
    digits += group;
  const Number value = to_figure(digits, '\0');
  return value && *value < 1e12 ? static_cast<int64_t>(*value) : Count();
}

// A figure counts only with its unit after it, so that one that is cut short does not.
Number figure_between(std::string_view text, std::string_view marker, std::string_view unit,
                      char mark) {
  const std::string_view rest = after(text, marker).value_or("").substr(0, 32);
  if (!contains(rest, unit)) return {};
  const std::string_view figure = trim(rest.substr(0, rest.find(unit)));
  const char own = proven_mark(figure);
  return to_figure(figure, own != 0 ? own : mark);
}

struct Summary {
  Number min, max, mean, median, p90, p99;

  // As "min = 1 ms, max = ...", or in version 7 a line each, as "min: 1 ms".
  void read(const std::string& text, char mark) {
    for (const auto& [name, field] : {std::pair("min", &min),
                                      {"max", &max},
                                      {"mean", &mean},
                                      {"median", &median},
                                      {"percentile(90%)", &p90},
                                      {"percentile(99%)", &p99}}) {
      for (const char* sign : {" = ", ": "}) {
        if (!*field) *field = figure_between(text, name + std::string(sign), "ms", mark);
      }
    }
    if (contains(text, "at 99%")) p99 = figure_between(text, "percentile: ", "ms", mark);
  }
};

// One run of the tool.
class TrtexecRun {
 public:
  TrtexecRun(Log& log, char decimal_mark) : log_(log), mark_(decimal_mark) {}

  // False if the line starts another run.
  bool read(Line& line) {
    const TaggedLine tagged = split_tags(line.text);
    const std::string& text = tagged.text;
    // With --verbose, a glossary repeats the name of each figure.
    if (text.starts_with("===") || text.starts_with("&&&&") || contains(text, "min = ") ||
        text.ends_with("qps"))
      in_glossary_ = contains(text, "Explanations of the performance metrics");
    if (in_glossary_) return true;
    const bool starts = contains(text, "RUNNING TensorRT.trtexec");
    const bool fails = contains(text, "FAILED TensorRT.trtexec");
    const bool starts_profile = text.starts_with("=== Profile (");
    const bool repeats_summary =
        (text == "GPU Compute" || text.starts_with("GPU Compute Time: min")) &&
        summaries_["GPU Compute"].min;
    if ((starts && is_evident_) || repeats_summary ||
        (text.starts_with("Throughput:") && timing_.inferences_per_s) ||
        (starts_profile && !timed_layers_.empty()) || (has_passed_ && tagged.level == 'E') ||
        (fails && (has_passed_ || has_failed_)))
      return false;
    if (starts || (fails && !request_.command)) read_command(text);
    // Prose before or after a run may quote any message.
    if (starts) messages_ = {};
    if (!has_passed_) messages_.read(tagged.level, text);
    has_passed_ |= contains(text, "PASSED TensorRT.trtexec");
    has_failed_ |= fails;
    if (starts_profile || text.starts_with("&&&&")) in_profile_ = starts_profile;
    is_evident_ |= starts || starts_profile || fails;
    if (in_profile_ && !starts_profile && tagged.level != 'W' && tagged.level != 'E') {
      read_profile(line, text);
    } else {
      read_options(text);
      read_device(text);
      read_build(text);
      read_results(line, tagged);
    }
    return true;
  }

  void finish() {
    if (!is_evident_) return;
    Part& part = log_.begin("trtexec");
    part.label = request_.command;
    if (started_at_ && ended_at_) part.timed_at = {*started_at_, *ended_at_};
    runtime_.device = request_.dla_core ? "dla:" + std::to_string(*request_.dla_core) : "cuda:0";
    if (!request_.precisions.empty()) runtime_.precision = "at best " + request_.precisions.back();
    record_.runtime = runtime_;
    record_.request = request_;
    if (!gpu_.name.empty()) record_.context = Context{.gpu = gpu_};
    join_layers();
    add_timing();
    const std::string command = request_.command.value_or("--skipInference");
    part.messages = messages_.finish(record_.timing.has_value(),
                                     !record_.timing && !contains(command, "--skipInference") &&
                                         !contains(command, "--buildOnly"));
    part.record = std::move(record_);
  }

 private:
  void read_command(const std::string& text) {
    request_.command = std::string(after(text, "# ").value_or("trtexec").substr(0, 1000));
    runtime_.version = after(text, "[TensorRT v").value_or("").substr(0, 6);
    runtime_.version = runtime_.version.substr(0, runtime_.version.find(']'));
    // 8201 is 8.2.1, and 100300 is 10.3.0.
    if (const Count code = parse_integer(runtime_.version); code >= 1000) {
      const int64_t major = *code >= 100000 ? 10000 : 1000;
      runtime_.version = fmt::format("{}.{}.{}", *code / major, *code % major / 100, *code % 100);
    }
    runtime_.cuda_graph = contains(text, "--useCudaGraph");
    request_.dla_core = count_after(text, "--useDLACore=");
    if (contains(text, "--sparsity=")) request_.sparsity = !contains(text, "--sparsity=disable");
    for (const char* name : {"bf16", "fp16", "fp8", "int8"}) {
      if (contains(text, std::string(" --") + name)) request_.precisions.emplace_back(name);
    }
    if (contains(text, " --best")) request_.precisions = {"fp16", "int8"};
  }

  void read_options(const std::string& text) {
    // An engine that is loaded was built with whatever it was, and these lines show defaults.
    const bool builds = !request_.command || !contains(*request_.command, "--loadEngine");
    if (builds && text.starts_with("Precision: FP32"))
      request_.precisions = split(lower(text.substr(11)), '+');
    if (builds && text.starts_with("Sparsity: ")) request_.sparsity = !contains(text, "Disabled");
    if (text.starts_with("CUDA Graph: ")) runtime_.cuda_graph = contains(text, "Enabled");
    // trtexec then launches the kernels one by one.
    if (contains(text, "CUDA graph capture on the stream has failed")) {
      runtime_.cuda_graph = false;
      runtime_.cuda_graph_failure = text;
    }
    if (text.starts_with("DLACore: ")) request_.dla_core = count_after(text, ":");
    if (text.starts_with("Idle time: ")) request_.idle_ms = figure_after(text, ":");
    if (text.starts_with("Streams: ") || text.starts_with("Inference Streams: "))
      timing_.streams = std::max<int64_t>(count_after(text, ":").value_or(1), 1);
    if (text.starts_with("Batch: ")) batch_ = implicit_batch_ = count_after(text, ":");
    if (!batch_ && contains(lower(text), "input binding for ")) {
      const std::string_view sizes = after(text, "with dimensions").value_or("");
      if (contains(sizes, "x")) batch_ = parse_integer(sizes.substr(0, sizes.find('x')));
    }
  }

  void read_device(const std::string& text) {
    if (text.starts_with("Selected Device: ")) gpu_.name = text.substr(17);
    if (text.starts_with("Compute Capability: ")) gpu_.compute_capability = text.substr(20);
    if (text.starts_with("SMs: ")) gpu_.sm_count = count_after(text, ":").value_or(0);
    if (text.starts_with("Device Global Memory: "))
      gpu_.memory_mb = static_cast<double>(count_after(text, ":").value_or(0)) * 1.048576;
  }

  void read_build(const std::string& text) {
    if (text.starts_with("(Sparsity)")) {
      // Version 8 lists the layers, and later ones count them too.
      const std::string_view list = after(text, ":").value_or("");
      const int64_t listed = list.empty() ? 0 : std::ranges::count(list, ',') + 1;
      if (contains(text, "eligible"))
        request_.sparse_eligible_layers = count_after(text, "Found").value_or(listed);
      if (contains(text, "picked") || contains(text, "Chose"))
        request_.sparse_picked_layers = count_after(text, "Chose").value_or(listed);
    } else if (text.starts_with("[DlaLayer] ") || text.starts_with("[GpuLayer] ")) {
      // Newer versions put the kind first, as in "POOLING: /pool/MaxPool".
      std::string name = text.substr(11);
      const size_t kind_end = name.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789");
      if (kind_end != std::string::npos && name.compare(kind_end, 2, ": ") == 0)
        name.erase(0, kind_end + 2);
      placed_layers_.push_back({.name = name, .device = text[1] == 'D' ? "dla" : "gpu"});
    } else if (text.starts_with("Name: ") && contains(text, ", LayerType: ")) {
      const auto field = [&](const char* key) {
        const std::string_view rest = after(text, key).value_or("");
        return std::string(rest.substr(0, rest.find_first_of(",}")));
      };
      Layer layer{text.substr(6, std::max<size_t>(text.find(", LayerType: "), 6) - 6),
                  field("LayerType:")};
      if (layer.type == "DLA") layer.device = "dla";
      layer.precision = tensorrt_precision(field("Format/Datatype:"));
      if (contains(text, "TacticName:")) layer.kernel = field("TacticName:");
      described_layers_.push_back(std::move(layer));
    } else {
      return;
    }
    is_evident_ = true;
  }

  void read_results(Line& line, const TaggedLine& tagged) {
    const std::string& text = tagged.text;
    if (text == "Starting inference") started_at_ = seconds_of_date(tagged.date);
    if (text.starts_with("Warmup completed")) {
      ended_at_ = seconds_of_date(tagged.date);
      startup().warm_up_count = count_after(text, "completed");
      startup().warm_up_ms = figure_between(text, "over", "ms", mark_);
    }
    if (const Number seconds = figure_between(text, "Engine deserialized in ", "sec", mark_))
      startup().load_ms = 1e3 * *seconds;
    if (text.starts_with("Timing trace has")) {
      timing_.count = count_after(text, "has").value_or(0);
      timing_.duration_s = figure_between(text, "over", "s", mark_);
    }
    if (const Number percent = figure_between(text, "coefficient of variance =", "%", mark_))
      timing_.coefficient_of_variation = *percent / 100;
    if (text.starts_with("Throughput:") || text.starts_with("throughput:")) {
      timing_.inferences_per_s = figure_between(text, ":", "qps", mark_);
      if (!timing_.inferences_per_s && is_evident_)
        log_.complain(line, "its throughput is cut short or damaged");
      is_evident_ |= text.ends_with("qps");
    }
    read_summary(line, text);
  }

  void read_summary(Line& line, const std::string& text) {
    const std::string title = text.substr(0, text.find(':'));
    for (const char* name :
         {"Enqueue Time", "H2D Latency", "GPU Compute", "D2H Latency", "Host Latency"}) {
      if (title != name && title != name + std::string(" Time")) continue;
      summary_ = &summaries_[name];
      if (title == text) return;
      summary_->read(text, mark_);
      is_evident_ |= contains(text, "min = ");
      if (!summary_->median || !summary_->mean)
        log_.complain(line, "its mean or median is cut short or damaged");
      summary_ = nullptr;
    }
    if (summary_ != nullptr && (title == "min" || title == "max" || title == "mean" ||
                                title == "median" || title == "percentile")) {
      summary_->read(text, mark_);
      is_evident_ |= summary_->min.has_value();
    }
  }

  // The name came first until version 8.6, and the median was added in 8.4.
  void read_profile(Line& line, const std::string& text) {
    if (contains(text, "Layer") && contains(text, "Avg.")) {
      name_is_first_ = text.starts_with("Layer");
      figure_count_ = contains(text, "Median") ? 4 : 3;
      return;
    }
    if (text.empty()) return;
    log_.attempt(line, [&] {
      Cells all = words(text);
      // The total has a fraction, so digits alone before it are a group of its own.
      while (!name_is_first_ && all.size() > figure_count_ + 1 && all[0].size() <= 6 &&
             all_of(all[0], is_digit) && all[1].find_first_of(".,") == 3) {
        all[0] += all[1];
        all.erase(all.begin() + 1);
      }
      if (all.size() <= figure_count_) throw BadRow("it is cut short");
      const auto cut =
          static_cast<ptrdiff_t>(name_is_first_ ? all.size() - figure_count_ : figure_count_);
      Cells figures(all.begin(), all.begin() + cut);
      Cells name(all.begin() + cut, all.end());
      if (name_is_first_) std::swap(figures, name);
      const char mark = decimal_mark(figures);
      for (const std::string& figure : figures) need_figure(figure, mark);
      in_profile_ = name != Cells{"Total"};
      if (in_profile_)
        timed_layers_.push_back(
            {.name = join(name, " "), .mean_ms = need_figure(figures[1], mark)});
    });
  }

  void join_layers() {
    record_.layers = std::move(timed_layers_);
    fill_in_layers(record_.layers, described_layers_);
    fill_in_layers(record_.layers, placed_layers_);
  }

  void add_timing() {
    const Summary& compute = summaries_["GPU Compute"];
    // Version 7 gives 0 for an explicit batch. With an implicit one, its "queries" are samples.
    if (timing_.inferences_per_s == 0.0) timing_.inferences_per_s.reset();
    if (timing_.inferences_per_s && implicit_batch_ > 1)
      *timing_.inferences_per_s /= static_cast<double>(*implicit_batch_);
    if (!compute.median && !compute.mean && !timing_.inferences_per_s) return;
    Timing& timing = record_.timing.emplace(timing_);
    timing.batch = std::max<int64_t>(batch_.value_or(1), 1);
    std::tie(timing.min_ms, timing.max_ms, timing.mean_ms, timing.p50_ms, timing.p90_ms,
             timing.p99_ms) =
        std::tie(compute.min, compute.max, compute.mean, compute.median, compute.p90, compute.p99);
    timing.enqueue_ms = summaries_["Enqueue Time"].median;
    if (timing.inferences_per_s)
      timing.samples_per_s = *timing.inferences_per_s * static_cast<double>(timing.batch);
    for (const auto& [title, stage] : {std::pair("H2D Latency", "copy_in"),
                                       {"GPU Compute", "compute"},
                                       {"D2H Latency", "copy_out"}}) {
      if (const Summary& one = summaries_[title]; one.mean)
        record_.stages.push_back({stage, timing.count, one.mean, one.median, one.p90, one.max});
    }
  }

  Startup& startup() { return record_.startup ? *record_.startup : record_.startup.emplace(); }

  Log& log_;
  char mark_;
  TrtexecMessages messages_;
  bool has_passed_ = false;
  bool has_failed_ = false;
  bool in_glossary_ = false;
  // Whether anything was seen that only trtexec prints.
  bool is_evident_ = false;
  Record record_;
  RuntimeInfo runtime_{"TensorRT"};
  Request request_;
  GpuInfo gpu_;
  Timing timing_{"compute"};
  Count batch_;
  Count implicit_batch_;
  Number started_at_;
  Number ended_at_;
  std::map<std::string, Summary> summaries_;
  Summary* summary_ = nullptr;
  bool in_profile_ = false;
  bool name_is_first_ = false;
  size_t figure_count_ = 4;
  std::vector<Layer> timed_layers_;
  std::vector<Layer> described_layers_;
  std::vector<Layer> placed_layers_;
};

}  // namespace

void read_trtexec(Log& log) {
  const char mark = decimal_mark_of(log);
  auto run = std::make_unique<TrtexecRun>(log, mark);
  for (Line& line : log.lines) {
    if (line.taken || line.text.size() > mebibyte || run->read(line)) continue;
    run->finish();
    run = std::make_unique<TrtexecRun>(log, mark);
    run->read(line);
  }
  run->finish();
}

}  // namespace headroom
