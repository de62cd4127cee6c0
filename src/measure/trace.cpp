#include "measure/trace.h"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <set>
#include <unordered_set>

#include "base/mapping.h"
#include "record/activities.h"

namespace headroom {
namespace {

using Event = HeadroomTraceEvent;

constexpr size_t max_drawn_events = 100'000;

// The runtime's calls use the driver's, and both would count the same time.
void drop_nested(std::vector<Event>& calls) {
  std::map<uint32_t, int64_t> busy_until;
  std::vector<Event> outer;
  for (const Event& call : calls) {
    if (call.end_ns <= busy_until[call.track]) continue;
    busy_until[call.track] = call.end_ns;
    outer.push_back(call);
  }
  calls = std::move(outer);
}

void read_process(const fs::path& file, Recording& trace) {
  ProcessTrace& process =
      trace.processes.emplace_back(ProcessTrace{"Process " + file.stem().string()});
  const Mapping mapping = Mapping::read_only(file);
  bool is_whole = false;
  for (std::string_view rest = mapping.view(); rest.size() >= sizeof(Event);) {
    Event event{};
    std::memcpy(&event, rest.data(), sizeof event);
    rest.remove_prefix(sizeof event);
    if (event.kind == HEADROOM_TRACE_TEXT) {
      process.texts.push_back(demangle(std::string(rest.substr(0, event.track))));
      rest.remove_prefix(std::min<size_t>(event.track, rest.size()));
    } else if (event.text >= process.texts.size()) {
      break;
    } else if (event.kind == HEADROOM_TRACE_PROBLEM) {
      trace.problems.push_back(process.texts[event.text]);
    } else if (event.kind == HEADROOM_TRACE_END) {
      is_whole = true;
    } else {
      (event.kind == HEADROOM_TRACE_CALL ? process.calls : process.gpu_work).push_back(event);
    }
  }
  if (!is_whole)
    trace.problems.emplace_back(
        "A process ended without its exit handlers, so its last half second is missing.");
  for (auto* events : {&process.calls, &process.gpu_work})
    std::ranges::sort(*events, {},
                      [](const Event& event) { return std::pair(event.start_ns, -event.end_ns); });
  drop_nested(process.calls);
}

class TraceWriter {
 public:
  void add(const ProcessTrace& process, size_t number, int64_t origin_ns) {
    const auto name = [&](const char* what, uint64_t track, const std::string& text) {
      write({{"ph", "M"},
             {"name", what},
             {"pid", number},
             {"tid", track},
             {"args", {{"name", text}}}});
    };
    std::map<std::string, size_t> tracks;
    const auto span = [&](const char* kind, const std::string& track, const std::string& text,
                          int64_t start_ns, int64_t end_ns) {
      const auto [known, is_new] = tracks.emplace(track, 1000 * number + tracks.size());
      if (is_new) name("thread_name", known->second, track);
      write({{"ph", "X"},
             {"cat", kind},
             {"name", text.substr(0, 200)},
             {"pid", number},
             {"tid", known->second},
             {"ts", static_cast<double>(start_ns - origin_ns) / 1e3},
             {"dur", static_cast<double>(end_ns - start_ns) / 1e3}});
    };
    name("process_name", 0, process.title);
    for (const LayerSpan& layer : first_of(process.layers))
      span("layer", "Layers", layer.name, layer.start_ns, layer.end_ns);
    for (const Event& call : first_of(process.calls))
      span("api", fmt::format("Calls of thread {}", call.track), process.texts[call.text],
           call.start_ns, call.end_ns);
    // A kernel may start before the last has ended, and spans on one track must nest.
    std::map<uint32_t, std::vector<int64_t>> lanes;
    for (const Event& work : first_of(process.gpu_work)) {
      auto& ends = lanes[work.track];
      auto lane =
          std::ranges::find_if(ends, [&](int64_t end_ns) { return end_ns <= work.start_ns; });
      if (lane == ends.end()) lane = ends.emplace(lane);
      *lane = work.end_ns;
      span(
          work.kind == HEADROOM_TRACE_KERNEL ? "kernel" : "copy",
          fmt::format("GPU stream {}{}", work.track,
                      lane == ends.begin() ? "" : fmt::format(", overlap {}", lane - ends.begin())),
          process.texts[work.text], work.start_ns, work.end_ns);
    }
  }

  std::string finish() const {
    return R"({"displayTimeUnit":"ns","traceEvents":[)" + text_ + "\n]}\n";
  }

 private:
  template <typename T>
  static std::span<const T> first_of(const std::vector<T>& all) {
    return std::span(all).first(std::min(all.size(), max_drawn_events));
  }

  void write(const Json& event) { text_ += (text_.empty() ? "\n" : ",\n") + dump_json(event); }

  std::string text_;
};

}  // namespace

Recording read_trace(const fs::path& folder) {
  Recording trace;
  for (const fs::path& file : entries_of(folder)) {
    if (file.extension() == ".events") read_process(file, trace);
  }
  const std::set<std::string> distinct(trace.problems.begin(), trace.problems.end());
  trace.problems.assign(distinct.begin(), distinct.end());
  return trace;
}

void keep_between(int64_t start_ns, int64_t end_ns, ProcessTrace& process) {
  const auto is_outside = [&](const auto& span) {
    return span.start_ns < start_ns || span.start_ns > end_ns;
  };
  std::erase_if(process.calls, is_outside);
  // A runtime's clock is a little off, so the start may cut a loop. Its body then goes with it.
  int64_t cut_until_ns = 0;
  for (const LayerSpan& span : process.layers) {
    if (span.start_ns < start_ns) cut_until_ns = std::max(cut_until_ns, span.end_ns);
  }
  std::erase_if(process.layers, [&](const LayerSpan& span) {
    return is_outside(span) || std::midpoint(span.start_ns, span.end_ns) < cut_until_ns;
  });
  // By its call where that is known, since the GPU's clock may be some microseconds off the host's.
  std::unordered_set<uint32_t> started;
  for (const Event& call : process.calls) started.insert(call.correlation);
  std::erase_if(process.gpu_work, [&](const Event& work) {
    return !started.contains(work.correlation) && is_outside(work);
  });
}

std::string trace_json(const std::vector<ProcessTrace>& processes) {
  int64_t origin_ns = INT64_MAX;
  for (const ProcessTrace& process : processes) {
    for (const auto* events : {&process.calls, &process.gpu_work}) {
      if (!events->empty()) origin_ns = std::min(origin_ns, events->front().start_ns);
    }
    if (!process.layers.empty()) origin_ns = std::min(origin_ns, process.layers.front().start_ns);
  }
  TraceWriter writer;
  for (size_t i = 0; i < processes.size(); ++i) writer.add(processes[i], i + 1, origin_ns);
  return writer.finish();
}

}  // namespace headroom
