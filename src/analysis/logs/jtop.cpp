// The CSV that jetson-stats' logger writes.
#include "analysis/logs/cells.h"
#include "analysis/logs/readers.h"
#include "analysis/logs/tegrastats.h"
#include "analysis/logs/wrapping.h"
#include "base/text.h"

namespace headroom {
namespace {

// The names lose their spaces, since a terminal may have broken the line at one.
std::optional<Columns> jtop_columns(const std::string& line, const char* needed) {
  if (!contains(line, "CPU1")) return {};
  return Columns::from_header(replace_all(line, " ", ""), {"CPU1", "uptime", needed});
}

class JtopRows {
 public:
  // A row counts whole or not at all.
  void add(const Columns& columns, const Cells& row) {
    const char mark = decimal_mark(row);
    Number busiest;
    Number hottest;
    std::string zone;
    int64_t present = 0;
    int64_t online = 0;
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string& name = columns.names()[i];
      if (name.starts_with("CPU") && parse_integer(name.substr(3))) {
        ++present;
        if (row[i] == "OFF") continue;
        ++online;
        busiest = std::max(busiest, Number(need_figure(row[i], mark)));
      } else if (name.starts_with("Temp") && !contains(name, "PMIC") &&
                 to_figure(row[i], mark) > hottest) {
        std::tie(hottest, zone) = std::pair(to_figure(row[i], mark), name.substr(4));
      }
    }
    const double gpu = need_figure(columns.cell(row, "GPU"), mark);
    if (gpu > 100 || busiest > 100.0) throw BadRow("a load is above 100%");
    gpu_load_.add(gpu);
    busiest_core_.add(busiest);
    busy_count_ += gpu >= 10 ? 1 : 0;
    std::tie(state_.cores_present, state_.cores_online) = std::tie(present, online);
    if (hottest > state_.temperature_c)
      std::tie(state_.temperature_c, state_.hottest_zone) = std::tie(hottest, zone);
    for (const char* total : {"PowerTOT", "powercur"}) {
      if (const Number milliwatts = to_figure(columns.cell(row, total), mark)) {
        sum_w_ += *milliwatts / 1e3;
        ++power_count_;
      }
    }
    if (const std::string pinned = columns.cell(row, "jetson_clocks");
        pinned == "ON" || pinned == "OFF")
      state_.clocks_pinned = pinned == "ON";
    if (const std::string mode = columns.cell(row, "nvpmodel"); !mode.empty()) mode_ = mode;
  }

  void write(Log& log) const {
    if (gpu_load_.count() == 0) return;
    Record& record = log.begin(jtop_format).record;
    record.device_state = state_;
    record.context = Context{.power_mode = mode_};
    record.tegrastats = Tegrastats{.sample_count = gpu_load_.count(),
                                   .board_count = 1,
                                   .max_gpu_load_percent = gpu_load_.most(),
                                   .busiest_core_percent = busiest_core_.median(),
                                   .busy_count = busy_count_};
    record.telemetry = TelemetrySummary{.gpu_load_percent = gpu_load_.median(),
                                        .max_temperature_c = state_.temperature_c};
    if (power_count_ > 0) {
      record.energy = Energy{jtop_format,
                             sum_w_ / static_cast<double>(power_count_),
                             {},
                             "the logs do not say which samples belong to which inferences"};
    }
  }

 private:
  ValueCounts gpu_load_;
  ValueCounts busiest_core_;
  int64_t busy_count_ = 0;
  double sum_w_ = 0;
  int64_t power_count_ = 0;
  DeviceState state_{.is_jetson = true};
  Text mode_;
};

}  // namespace

void read_jtop(Log& log) {
  JtopRows rows;
  RowJoiner joiner(log);
  std::optional<Columns> columns;
  for (Line& line : log.lines) {
    if (line.taken) continue;
    if (line.text.starts_with("time") && contains(line.text, "uptime")) {
      joiner.join(
          line, [](const std::string& text) { return jtop_columns(text, "nvpmodel").has_value(); });
    }
    if (auto header = jtop_columns(line.text, "GPU")) {
      columns = std::move(header);
    } else if (columns && columns->resembles_row(line.text)) {
      joiner.join_cells(line, *columns);
      log.attempt(line, [&] {
        Cells cells = columns->row(line.text);
        joiner.join_name(line, cells.back(), true);
        rows.add(*columns, cells);
      });
    }
  }
  rows.write(log);
}

}  // namespace headroom
