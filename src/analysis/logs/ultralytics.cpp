// Ultralytics' lines of speed, and the table of `yolo benchmark`.
#include "analysis/logs/cells.h"
#include "analysis/logs/readers.h"
#include "base/text.h"

namespace headroom {
namespace {

// "Ultralytics 8.3.200 🚀 Python-3.10.12 torch-2.5.0 CUDA:0 (Orin, 7620MiB)"
void read_banner(std::string_view text, Record& record) {
  RuntimeInfo& runtime = record.runtime.emplace(RuntimeInfo{"Ultralytics"});
  std::string_view rest = text.substr(text.find("Ultralytics") + 11);
  runtime.version = take_word(rest);
  const auto gpu = after(text, " CUDA:");
  runtime.device = gpu ? "cuda:0" : "cpu";
  if (const auto name = gpu ? after(*gpu, "(") : std::nullopt)
    record.context =
        Context{.gpu = GpuInfo{std::string(name->substr(0, name->find_first_of(",)")))}};
}

// "Speed: 6.1ms preprocess, 3.8ms inference, 3.5ms postprocess per image at shape (1, 3, 640, 640)"
// YOLOv5 has "pre-process" and "NMS", and validation has a "loss" too.
std::optional<std::array<double, 3>> read_speed(std::string_view rest) {
  std::array<Number, 3> times;
  std::string_view figure;
  for (auto word = take_word(rest); !word.empty(); word = take_word(rest)) {
    const std::string stage = replace_all(replace_all(lower(word), "-", ""), ",", "");
    const size_t index = stage == "preprocess"                      ? 0
                         : stage == "inference"                     ? 1
                         : stage == "postprocess" || stage == "nms" ? 2
                                                                    : 3;
    if (index < times.size() && !figure.empty()) times.at(index) = need_figure(figure, '.');
    if (word != "ms") figure = word.ends_with("ms") ? word.substr(0, word.size() - 2) : word;
  }
  if (!times[0] && !times[1]) return {};
  if (!times[0] || !times[1] || !times[2]) throw BadRow("it is cut short");
  return std::array{*times[0], *times[1], *times[2]};
}

class Speeds {
 public:
  explicit Speeds(Log& log) : log_(log) {}

  void add(const std::array<double, 3>& times) {
    for (size_t i = 0; i < times.size(); ++i) stages_ms_.at(i).push_back(times.at(i));
  }

  void finish(const Record& setup) {
    if (stages_ms_[0].empty()) return;
    Record& record = log_.begin("Ultralytics").record = setup;
    // The first picture also pays for the start of CUDA and of the NMS kernel.
    if (stages_ms_[0].size() > 2) {
      record.startup = Startup{.first_run_ms = stages_ms_[1][0]};
      for (std::vector<double>& times : stages_ms_) times.erase(times.begin());
    }
    add_samples(stages_ms_[1], {}, {"compute"}, record);
    // The lines do not tell how long the program took between them.
    record.timing->inferences_per_s = record.timing->samples_per_s = record.timing->duration_s =
        std::nullopt;
    record.stages = {stage_of("preprocess", stages_ms_[0]), stage_of("compute", stages_ms_[1]),
                     stage_of("postprocess", stages_ms_[2])};
    stages_ms_ = {};
  }

 private:
  Log& log_;
  std::array<std::vector<double>, 3> stages_ms_;
};

// "4  TensorRT  ✅  8.1  0.6082  4.53  220.7", between bars or not. One that failed has no figures.
void read_format_row(const std::string& text, const Record& setup, Log& log) {
  Cells cells = words(replace_all(replace_all(text, "|", " "), "│", " "));
  const auto mark = std::ranges::find(cells, "✅");
  if (cells.end() - mark < 4) throw BadRow("it is cut short");
  const double ms = need_figure(mark[3], '.');
  if (!(ms > 0)) throw BadRow("it has no time");
  Part& part = log.begin("Ultralytics benchmark");
  part.label = join(Cells(cells.begin() + (parse_integer(cells[0]) ? 1 : 0), mark), " ");
  part.record = setup;
  part.record.timing = Timing{.scope = "compute", .mean_ms = ms};
}

}  // namespace

void read_ultralytics(Log& log) {
  Speeds speeds(log);
  // A request with no precision says that the log does not tell the one in which the model ran.
  const Record untold{.request = Request()};
  Record setup = untold;
  bool in_table = false;
  for (Line& line : log.lines) {
    const std::string& text = line.text;
    if (line.taken || text.size() > 4096) continue;
    if (contains(text, "Ultralytics ") && contains(text, " torch-")) {
      speeds.finish(setup);
      read_banner(text, setup = untold);
    } else if (setup.runtime && contains(text, "Loading ") && contains(text, " inference")) {
      // As in "Loading det.engine for TensorRT inference...".
      const std::string_view rest = after(text, "Loading ").value();
      setup.request = Request{std::string(rest.substr(0, rest.find(" for ")))};
      if (contains(text, "for TensorRT")) setup.runtime->name = "TensorRT in Ultralytics";
    } else if (contains(text, "Inference time (ms/im)")) {
      in_table = true;
    } else if (in_table && contains(text, "✅") && !contains(text, "success") &&
               !contains(text, "complete")) {
      log.attempt(line, [&] { read_format_row(text, setup, log); });
    } else if (const auto rest = after(text, "Speed:"); rest && contains(*rest, "process")) {
      log.attempt(line, [&] {
        if (const auto times = read_speed(*rest)) speeds.add(*times);
      });
    }
  }
  speeds.finish(setup);
}

}  // namespace headroom
