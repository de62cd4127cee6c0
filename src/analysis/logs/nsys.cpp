// The summaries of `nsys stats`: in columns, as CSV or as a ruled table, from 2019's to today's.
#include <algorithm>
#include <set>

#include "analysis/logs/cells.h"
#include "analysis/logs/profiler_rows.h"
#include "analysis/logs/readers.h"
#include "analysis/logs/wrapping.h"
#include "base/text.h"

namespace headroom {
namespace {

using Kind = ProfilerTable::Kind;

enum class Role { percent, total, count, mean, median, min, max, deviation };

struct Column {
  Role role;
  double unit_ms = 1e-6;
};

struct Header {
  std::vector<Column> figures;
  // Words between the figures and the name: a category, or the sizes of a grid.
  int words_before_name = 0;
  bool counts_calls = false;
  bool is_of_ranges = false;
  std::optional<Columns> cells;
};

std::optional<Role> role_of(std::string_view word) {
  if (word == "Total" || word == "Time") return Role::total;
  if (word == "Instances" || word == "Calls" || word == "Count" || word == "Operations")
    return Role::count;
  if (word == "Avg" || word == "Average") return Role::mean;
  if (word == "Med" || word == "Median") return Role::median;
  if (word == "Min" || word == "Minimum") return Role::min;
  if (word == "Max" || word == "Maximum") return Role::max;
  return word == "StdDev" ? Role::deviation : std::optional<Role>();
}

std::optional<Header> read_header(const std::string& line) {
  if (line.size() > 1000 || !contains(line, "(%)")) return {};
  std::string spaced;
  for (const char c : line) spaced += contains(",;|\"()", {&c, 1}) ? ' ' : c;
  const Cells names = words(spaced);
  // nvprof's header has a bare Time here.
  if (names.size() < 6 || names[0] != "Time" || names[1] != "%" ||
      (names[2] != "Total" && !unit_in_ms(names[3])))
    return {};
  Header header{{{Role::percent}}};
  for (const std::string& name : std::span(names).subspan(2)) {
    const auto role = role_of(name);
    if (role && role != header.figures.back().role) header.figures.push_back({*role});
    if (const Number unit = unit_in_ms(name)) header.figures.back().unit_ms = *unit;
    header.words_before_name += name == "Category" ? 1 : name.ends_with("XYZ") ? 3 : 0;
    header.counts_calls |= name == "Calls";
    header.is_of_ranges |= contains(name, "Range") || name == "Style";
  }
  if (header.figures.size() < 4 || header.figures.size() > 8) return {};
  for (const char* first : {"Time (%)", "Time(%)"}) {
    if (!header.cells) header.cells = Columns::from_header(line, {first});
  }
  return header;
}

bool is_whole_header(const std::string& line) {
  const auto header = read_header(line);
  if (!header || any_of(line, is_digit)) return false;
  const auto has = [&](Role role) { return contains(header->figures, role, &Column::role); };
  std::string_view last = std::string_view(line).substr(0, line.find_last_not_of("|\" ") + 1);
  last.remove_prefix(last.find_last_of(",;|\")\t ") + 1);
  return has(Role::count) && has(Role::mean) && has(Role::min) && has(Role::max) &&
         (last == "Name" || last == "Operation" || last == "Range");
}

// Some Chinese and Japanese locales group digits in fours, as in 30,0000,0000.
std::string without_groups_of_four(std::string figure) {
  const Texts groups = split(figure.substr(0, figure.find('.')), ',');
  if (all_of(std::span(groups).subspan(1), [](auto& group) { return group.size() == 4; }))
    std::erase(figure, ',');
  return figure;
}

ProfilerRow make_row(const Header& header, std::span<const std::string> cells) {
  // The percentage always has a decimal place.
  const char mark = decimal_mark(cells);
  Cells figures(cells.begin(), cells.end());
  if (mark == '.') std::ranges::transform(figures, figures.begin(), without_groups_of_four);
  ProfilerRow row;
  for (size_t i = 0; i < header.figures.size(); ++i) {
    const auto [role, unit_ms] = header.figures[i];
    if (role == Role::count) {
      row.activity.calls = need_count(figures[i]);
      continue;
    }
    const double value = need_figure(figures[i], mark);
    if (role == Role::percent) row.percent = value;
    if (role == Role::total) row.activity.total_ms = value * unit_ms;
    if (role == Role::mean) row.mean_ms = value * unit_ms;
    if (role == Role::median) row.activity.median_ms = value * unit_ms;
    if (role == Role::min) row.activity.min_ms = value * unit_ms;
    if (role == Role::max) row.activity.max_ms = value * unit_ms;
    if (role == Role::mean) row.rounding_ms = std::max(1e-6, unit_ms * 1e-3);
  }
  return row;
}

// Some locales group digits with spaces, so that "1 010 3 169" may be two figures or four. Only the
// right reading adds up. What several readings disagree on is unknown.
class Regrouper {
 public:
  Regrouper(const Header& header, std::span<const std::string> words)
      : header_(header), words_(words) {}

  std::optional<ProfilerRow> read() {
    search(0);
    if (readings_.empty() || budget_ <= 0) return {};
    ProfilerRow row = readings_[0];
    Activity& kept = row.activity;
    for (const ProfilerRow& other : readings_) {
      if (other.activity.total_ms != kept.total_ms || other.activity.calls != kept.calls) return {};
      for (const auto field : {&Activity::min_ms, &Activity::median_ms, &Activity::max_ms}) {
        if (other.activity.*field != kept.*field) (kept.*field).reset();
      }
    }
    return row;
  }

 private:
  void search(size_t word) {
    if (figures_.size() == header_.figures.size()) {
      if (const auto row = word == words_.size() ? check() : std::nullopt)
        readings_.push_back(*row);
      return;
    }
    // Only a group within a figure starts with a zero.
    if (word < words_.size() && words_[word].size() > 1 && words_[word][0] == '0' &&
        is_digit(words_[word][1]))
      return;
    std::string figure;
    for (size_t next = word; next < words_.size() && --budget_ > 0; ++next) {
      if (next > word && !continues(words_[next - 1], words_[next])) break;
      figures_.push_back(figure += words_[next]);
      search(next + 1);
      figures_.pop_back();
    }
  }

  static bool continues(const std::string& before, const std::string& group) {
    return before.size() <= 3 && all_of(before, is_digit) &&
           std::min(group.size(), group.find_first_of(".,")) == 3;
  }

  std::optional<ProfilerRow> check() const {
    const char mark = decimal_mark(figures_);
    for (size_t i = 0; i < figures_.size(); ++i) {
      const bool is_count = header_.figures[i].role == Role::count;
      if (!to_figure(figures_[i], is_count ? '\0' : mark)) return {};
    }
    const ProfilerRow row = make_row(header_, figures_);
    return row.adds_up() ? row : std::optional<ProfilerRow>();
  }

  const Header& header_;
  std::span<const std::string> words_;
  Cells figures_;
  std::vector<ProfilerRow> readings_;
  int budget_ = 20000;
};

bool is_figure(std::string_view word) {
  return !word.empty() && is_digit(word[0]) &&
         word.find_first_not_of("0123456789.,'") == std::string_view::npos;
}

Cells leading_figures(std::string_view& text) {
  Cells figures;
  for (std::string_view rest = text; figures.size() < 48; text = rest) {
    const std::string_view word = take_word(rest);
    if (!is_figure(word)) break;
    figures.emplace_back(word);
  }
  return figures;
}

ProfilerRow read_row(const Header& header, std::string_view text) {
  const size_t count = header.figures.size();
  if (header.cells) {
    const Cells cells = header.cells->row(text);
    if (cells.size() <= count) throw BadRow("it has too few cells");
    ProfilerRow row = make_row(header, std::span(cells).first(count));
    row.activity.name =
        squeezed(header.cells->cell(cells, "Name") + header.cells->cell(cells, "Operation"));
    return row;
  }
  const Cells figures = leading_figures(text);
  const size_t grid_sizes = header.words_before_name / 3 * 3;
  if (figures.size() < count + grid_sizes)
    throw BadRow(
        "it lacks a figure: the line was cut short, or the rest of a wrapped line is missing");
  const auto own = std::span(figures).first(figures.size() - grid_sizes);
  auto row = own.size() == count ? make_row(header, own) : Regrouper(header, own).read();
  if (!row) throw BadRow("its figures do not fit the header's columns in just one way");
  if (header.words_before_name % 3 != 0) take_word(text);
  row->activity.name = squeezed(text);
  return *row;
}

class NsysReader {
 public:
  explicit NsysReader(Log& log) : log_(log), joiner_(log) {}

  void read() {
    for (Line& line : log_.lines) {
      if (line.taken) continue;
      if (contains(line.text.substr(0, 12), "(%)")) joiner_.join(line, is_whole_header);
      if (auto header = read_header(line.text)) {
        end_table();
        // A header that is wrapped or cut off has lost the columns that tell NVTX ranges.
        if (!std::exchange(has_range_title_, false) && !header->is_of_ranges)
          header_ = std::make_unique<Header>(std::move(*header));
      } else if (starts_other_table(line.text)) {
        end_table();
        if (line.text.starts_with("** ")) has_range_title_ = line.text.starts_with("** NVTX");
      } else if (header_ && resembles_row(line)) {
        joiner_.join(line,
                     [&](const std::string& text) { return read_row(*header_, text).is_whole(); });
        log_.attempt(line, [&] {
          ProfilerRow row = read_row(*header_, line.text);
          joiner_.join_name(line, row.activity.name, header_->cells.has_value());
          add(std::move(row));
        });
      }
    }
    end_table();
  }

 private:
  // Tables of sizes, traces and page faults have no percentage.
  static bool starts_other_table(std::string_view text) {
    std::string_view rest = text.substr(std::min(text.size(), text.find_first_not_of("|\" ")));
    return ((rest.starts_with("Total") || rest.starts_with("Start")) && contains(rest, "Name")) ||
           (rest.starts_with("Total") && contains(rest, "Operation")) ||
           rest.starts_with("Total (") || contains(text, "Executing '") ||
           rest.starts_with("Processing [") || rest.starts_with("** ");
  }

  bool resembles_row(const Line& line) const {
    if (header_->cells) return header_->cells->resembles_row(line.text);
    std::string_view rest = line.text;
    int figures = 0;
    for (int i = 0; i < 8; ++i) figures += is_figure(take_word(rest)) ? 1 : 0;
    return figures >= 4 || (is_digit(line.text[0]) && (figures >= 2 || log_.may_be_cut(line)));
  }

  void add(ProfilerRow row) {
    const std::string& name = row.activity.name;
    if (name.starts_with("PushPop ") || name.starts_with("StartEnd ")) return;
    // The operating system's calls have the same columns as CUDA's, and a paste may lack the title.
    if (tables_.empty() && header_->counts_calls && !is_api_name(name)) {
      if (row.adds_up() && undecided_.size() < 1000) undecided_.push_back(std::move(row));
      return;
    }
    const bool is_call =
        header_->counts_calls || (header_->words_before_name == 1 && is_api_name(name));
    if (tables_.empty()) {
      const char* what = is_call ? "calls" : name.starts_with("[CUDA ") ? "copies" : "kernels";
      // A table of kernels and copies together repeats any that the run has already.
      if (part_ == nullptr || !seen_.insert(what).second || header_->words_before_name == 1) {
        part_ = &log_.begin("nsys stats");
        seen_ = {what};
      }
    }
    const Kind kind = is_call ? Kind::api : Kind::gpu;
    ProfilerTable& table = tables_.try_emplace(kind, kind, part_->record).first->second;
    for (ProfilerRow& earlier : std::exchange(undecided_, {})) table.add(std::move(earlier));
    table.add(std::move(row));
  }

  void end_table() {
    for (auto& [kind, table] : tables_) table.finish();
    // Calls and kernels that share a table also share its 100%.
    if (tables_.size() > 1) part_->record.profile->missing.clear();
    tables_.clear();
    undecided_.clear();
    header_.reset();
  }

  Log& log_;
  RowJoiner joiner_;
  Part* part_ = nullptr;
  bool has_range_title_ = false;
  std::set<std::string> seen_;
  std::unique_ptr<Header> header_;
  std::map<Kind, ProfilerTable> tables_;
  // Calls that are CUDA's only if a later row of their table is.
  std::vector<ProfilerRow> undecided_;
};

}  // namespace

void read_nsys(Log& log) { NsysReader(log).read(); }

}  // namespace headroom
