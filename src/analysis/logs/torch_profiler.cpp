// The table that torch.profiler's `key_averages().table()` prints.
#include "analysis/logs/cells.h"
#include "analysis/logs/profiler_rows.h"
#include "analysis/logs/readers.h"
#include "base/text.h"
#include "record/activities.h"

namespace headroom {
namespace {

// A paste may have lost the wide gaps between the columns, so the header is read by its titles.
Texts read_column_titles(const std::string& text) {
  std::string rest = replace_all(replace_all(squeezed(text), "GPU", "CUDA"), "| ", "");
  if (!rest.starts_with("Name Self CPU")) return {};
  rest.erase(0, 5);
  // A title comes before any other that is its start.
  static const Texts known = split(
      "Self CPU %,Self CPU Mem,Self CPU total %,Self CPU total,Self CPU,CPU total %,CPU total,CPU "
      "time avg,CPU Mem,"
      "Self CUDA %,Self CUDA Mem,Self CUDA,CUDA total %,CUDA total,CUDA time avg,CUDA Mem,# of "
      "Calls,Number of Calls",
      ',');
  Texts titles;
  while (const auto* title =
             find_where(known, [&](const std::string& one) { return rest.starts_with(one); })) {
    titles.push_back(*title);
    rest.erase(0, title->size() + 1);
  }
  return !titles.empty() && titles.back().ends_with(" of Calls") ? titles : Texts();
}

double need_time_ms(std::string_view cell) {
  const size_t end = std::min(cell.find_first_not_of("0123456789."), cell.size());
  const Number unit = unit_in_ms(cell.substr(end));
  if (!unit) throw BadRow(fmt::format("'{}' is not a time", cell.substr(0, 40)));
  return need_figure(cell.substr(0, end), '.') * *unit;
}

struct TorchRow {
  std::string name;
  int64_t calls = 0;
  double cpu_ms = 0;
  double gpu_ms = 0;
};

TorchRow read_operator_row(const Cells& cells, size_t first, const Texts& titles) {
  TorchRow row{join(Cells(cells.begin(), cells.begin() + static_cast<ptrdiff_t>(first)), " ")};
  size_t at = first;
  for (const std::string& title : titles) {
    if (at >= cells.size()) throw BadRow("it is cut short");
    if (title == "Self CPU" || title == "Self CPU total") row.cpu_ms = need_time_ms(cells[at]);
    if (title == "Self CUDA") row.gpu_ms = need_time_ms(cells[at]);
    if (title.ends_with(" of Calls")) row.calls = need_count(cells[at]);
    // A size has its unit as a word of its own.
    at += title.ends_with(" Mem") ? 2 : 1;
  }
  return row;
}

// An operator's time on the GPU is that of its kernels, which the table may list too.
void write_table(const std::vector<TorchRow>& rows, Number gpu_total_ms, Log& log) {
  if (rows.empty()) return;
  Record& record = log.begin("torch.profiler").record;
  const auto is_kernel = [](const TorchRow& row) {
    return row.cpu_ms == 0 && row.gpu_ms > 0 && !row.name.starts_with("aten::") &&
           (row.name.find_first_of("<(") != std::string::npos || contains(row.name, "...") ||
            contains(lower(row.name), "kernel") || contains(row.name, "gemm") ||
            contains(row.name, "mma"));
  };
  const auto sum_where = [&](const auto& test) {
    return sum_of(collect(filtered(rows, test), &TorchRow::gpu_ms));
  };
  const auto is_operator = [](const TorchRow& row) { return row.name.starts_with("aten::"); };
  const bool by_kernels = sum_where(is_kernel) >= 0.9 * sum_where(is_operator);
  const bool has_gpu = any_of(rows, [](const TorchRow& row) { return row.gpu_ms > 0; });
  for (const TorchRow& row : rows) {
    if (row.name.starts_with("Memcpy ") || row.name.starts_with("Memset ")) {
      record.copies.push_back({row.name, row.calls, row.gpu_ms});
    } else if (is_api_name(row.name) && row.cpu_ms > 0) {
      record.api_calls.push_back({row.name, row.calls, row.cpu_ms});
    } else if (row.gpu_ms > 0 &&
               (by_kernels ? is_kernel(row) : is_operator(row) && row.name != "aten::copy_")) {
      record.kernels.push_back({row.name, row.calls, row.gpu_ms});
    } else if (!has_gpu && is_operator(row)) {
      record.layers.push_back({.name = row.name, .device = "cpu", .mean_ms = row.cpu_ms});
    }
  }
  for (auto* list : {&record.kernels, &record.copies, &record.api_calls}) consolidate(*list);
  if (const double seen_ms = total_ms(record.kernels) + total_ms(record.copies);
      gpu_total_ms > seen_ms / 0.9) {
    record.profile.emplace().missing = {
        fmt::format("Its rows hold {:.0f}% of the GPU's time; a larger row_limit shows the rest.",
                    100 * seen_ms / *gpu_total_ms)};
  }
}

}  // namespace

void read_torch_profiler(Log& log) {
  Texts titles;
  std::vector<TorchRow> rows;
  for (Line& line : log.lines) {
    if (line.taken || line.text.size() > 4096) continue;
    if (Texts header = contains(line.text, "Self CPU") ? read_column_titles(line.text) : Texts();
        !header.empty()) {
      write_table(std::exchange(rows, {}), {}, log);
      titles = std::move(header);
      continue;
    }
    if (titles.empty()) continue;
    const Cells cells = words(replace_all(line.text, "| ", " "));
    const auto share =
        std::ranges::find_if(cells, [](const std::string& cell) { return cell.ends_with('%'); });
    if (share != cells.end() && share != cells.begin()) {
      log.attempt(line,
                  [&] { rows.push_back(read_operator_row(cells, share - cells.begin(), titles)); });
    } else if (contains(squeezed(line.text), "Self CUDA time total:")) {
      log.attempt(line,
                  [&] { write_table(std::exchange(rows, {}), need_time_ms(cells.back()), log); });
      titles.clear();
    }
  }
  write_table(rows, {}, log);
}

}  // namespace headroom
