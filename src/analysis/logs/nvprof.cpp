// nvprof's summary, as text or CSV. Before CUDA 9 it had no Type column, and a title for each
// table.
#include "analysis/logs/cells.h"
#include "analysis/logs/profiler_rows.h"
#include "analysis/logs/readers.h"
#include "analysis/logs/wrapping.h"
#include "base/text.h"

namespace headroom {
namespace {

using Kind = ProfilerTable::Kind;

// As in "1.2774ms".
Number to_ms(std::string_view word, char mark) {
  const size_t unit = word.find_last_of("0123456789") + 1;
  const Number value = to_figure(word.substr(0, unit), mark);
  const Number factor = unit_in_ms(word.substr(unit));
  return value && factor ? *value * *factor : Number();
}

bool resembles_row(std::string_view text) {
  const std::string_view first = take_word(text);
  int times = 0;
  for (int i = 0; i < 6; ++i) {
    const std::string_view word = take_word(text);
    times += to_ms(word, '.') || to_ms(word, ',') ? 1 : 0;
  }
  const bool has_percent = first.ends_with('%') && is_digit(first[0]);
  return times >= (has_percent ? 1 : 4);
}

ProfilerRow read_text_row(std::string_view text) {
  Cells cells;
  for (int i = 0; i < 6; ++i) cells.emplace_back(take_word(text));
  if (!cells[0].ends_with('%')) throw BadRow("it does not start with a percentage");
  cells[0].pop_back();
  const char mark = decimal_mark(cells);
  const auto time = [&](size_t index) {
    if (const Number ms = to_ms(cells[index], mark)) return *ms;
    throw BadRow(cells[index].empty() ? "it is cut short, or the rest of a wrapped line is missing"
                                      : "'" + cells[index] + "' is not a time");
  };
  const double total_ms = time(1);
  const double mean_ms = time(3);
  return {{squeezed(text), need_count(cells[2]), total_ms, time(4), {}, time(5)},
          need_figure(cells[0], mark),
          mean_ms,
          1e-6};
}

class NvprofReader {
 public:
  explicit NvprofReader(Log& log) : log_(log), joiner_(log) {}

  void read() {
    for (Line& line : log_.lines) {
      if (line.taken || read_message(line.text) || read_page_faults(line.text)) continue;
      if (auto header = Columns::from_header(line.text, {"Time(%)", "Time", "Calls", "Name"})) {
        columns_ = std::move(header);
        units_.clear();
        may_be_text_ = contains(line.text, "\t");
      } else if (columns_ && units_.empty() && is_units(line.text)) {
        log_.attempt(line, [&] { read_units(line.text); });
      } else if (columns_ && !(may_be_text_ && units_.empty())) {
        read_csv(line);
      } else {
        read_text(line);
      }
    }
    end_table();
  }

 private:
  // As in "==297== Profiling result:".
  bool read_message(std::string_view text) {
    if (const auto command = after(text, "Profiling application:")) {
      end_run();
      label_ = std::string(*command);
    } else if (contains(text, "== Profiling result:")) {
      end_run();
    } else if (contains(text, "== API calls:")) {
      enter("API calls");
    } else if (contains(text, "==") && text.ends_with("result:")) {
      // NVTX ranges repeat the kernels that ran in them.
      end_table();
      is_aside_ = true;
    } else {
      return false;
    }
    columns_.reset();
    return true;
  }

  // "700000  -  -  -  -  58.00000s  Gpu page fault groups"
  bool read_page_faults(const std::string& text) {
    if (part_ == nullptr || !lower(text).ends_with("gpu page fault groups")) return false;
    const Cells cells = words(text);
    const std::string_view time = cells.size() > 4 ? std::string_view(cells[cells.size() - 5]) : "";
    const size_t end = std::min(time.find_first_not_of("0123456789.,"), time.size());
    const Number value = to_figure(time.substr(0, end));
    const Number unit = unit_in_ms(time.substr(end));
    auto& profile = part_->record.profile;
    if (value && unit) (profile ? *profile : profile.emplace()).page_fault_ms = *value * *unit;
    return true;
  }

  void enter(std::string_view type) {
    end_table();
    skips_rows_ = type != "GPU activities" && type != "API calls";
    if (!skips_rows_) next_kind_ = type == "API calls" ? Kind::api : Kind::gpu;
  }

  void read_text(Line& line) {
    std::string_view text = line.text;
    const size_t colon = text.substr(0, 24).find(':');
    if (colon != std::string_view::npos) {
      const std::string type = squeezed(text.substr(0, colon));
      const bool is_known = type == "GPU activities" || type == "API calls";
      text = trim(text.substr(colon + 1));
      if (!is_known && !resembles_row(text)) return;
      enter(type);
    }
    const bool is_stub = table_ && log_.may_be_cut(line) && to_figure(text.substr(0, 1));
    if (is_aside_ || skips_rows_ || !(resembles_row(text) || is_stub)) return;
    const size_t start = line.text.size() - text.size();
    const auto read_row = [&](std::string_view whole) {
      return read_text_row(whole.substr(std::min(start, whole.size())));
    };
    joiner_.join(line, [&](const std::string& whole) { return read_row(whole).is_whole(); });
    log_.attempt(line, [&] {
      ProfilerRow row = read_row(line.text);
      joiner_.join_name(line, row.activity.name);
      add(std::move(row));
    });
  }

  static bool is_units(const std::string& text) {
    return contains(text, "%") && none_of(text, is_digit);
  }

  // Its first cell is empty, and is lost if tabs part them.
  void read_units(const std::string& text) {
    const Cells cells = columns_->split(text);
    units_.resize(index_in(columns_->names(), "Time(%)"));
    units_.insert(units_.end(), std::ranges::find(cells, "%"), cells.end());
  }

  void read_csv(Line& line) {
    // A row may be wrapped as early as in "GPU activities".
    if (line.text.starts_with('"') || columns_->resembles_row(line.text))
      joiner_.join_cells(line, *columns_);
    if (is_aside_ || !columns_->resembles_row(line.text)) return;
    log_.attempt(line, [&] {
      const Cells cells = columns_->row(line.text);
      const auto cell = [&](const char* name) { return columns_->cell(cells, name); };
      if (cell("Type") != type_) enter(type_ = cell("Type"));
      if (skips_rows_) return;
      const char mark = decimal_mark(cells);
      const auto time = [&](const char* name) {
        const Number unit = unit_in_ms(columns_->cell(units_, name));
        if (!unit) throw BadRow("the row of units under the header is missing");
        return need_figure(cell(name), mark) * *unit;
      };
      add({{cell("Name"), need_count(cell("Calls")), time("Time"), time("Min"), {}, time("Max")},
           need_figure(cell("Time(%)"), mark),
           time("Avg"),
           1e-3});
    });
  }

  void add(ProfilerRow row) {
    // A paste may start in the middle of a table.
    const Kind by_name = is_api_name(row.activity.name) ? Kind::api : Kind::gpu;
    if (!table_) {
      const Kind kind = std::exchange(next_kind_, {}).value_or(by_name);
      // The GPU's table comes first in a run.
      if (part_ != nullptr && (kind == Kind::gpu || !part_->record.api_calls.empty()))
        part_ = nullptr;
      if (part_ == nullptr) {
        part_ = &log_.begin("nvprof");
        part_->label = label_;
      }
      table_.emplace(kind, part_->record);
    }
    table_->add(std::move(row));
  }

  void end_table() {
    if (table_) table_->finish();
    table_.reset();
  }

  void end_run() {
    end_table();
    part_ = nullptr;
    next_kind_.reset();
    type_.clear();
    is_aside_ = skips_rows_ = false;
  }

  Log& log_;
  RowJoiner joiner_;
  Part* part_ = nullptr;
  Text label_;
  std::optional<ProfilerTable> table_;
  std::optional<Kind> next_kind_;
  bool is_aside_ = false;
  bool skips_rows_ = false;
  std::optional<Columns> columns_;
  Cells units_;
  // With tabs between them, text's columns look like CSV. Only CSV has a row of units.
  bool may_be_text_ = false;
  std::string type_;
};

}  // namespace

void read_nvprof(Log& log) { NvprofReader(log).read(); }

}  // namespace headroom
