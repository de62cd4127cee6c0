// cutlass_profiler's results, as blocks of text or as CSV.
#include <algorithm>
#include <set>

#include "analysis/logs/cells.h"
#include "analysis/logs/readers.h"
#include "analysis/logs/wrapping.h"
#include "base/text.h"

namespace headroom {
namespace {

// One result, by the names of the CSV's columns.
using Fields = std::map<std::string, std::string>;

Text precision_of(const std::string& operand, bool tensor_cores) {
  const std::map<std::string, std::string> names = {
      {"b1", "int1"},  {"s4", "int4"},  {"u4", "int4"},   {"s8", "int8"},
      {"u8", "int8"},  {"f16", "fp16"}, {"bf16", "bf16"}, {"tf32", "tf32"},
      {"f32", "fp32"}, {"f64", "fp64"}, {"fe4m3", "fp8"}, {"fe5m2", "fp8"},
      {"e4m3", "fp8"}, {"e5m2", "fp8"}, {"fe2m1", "fp4"}, {"e2m1", "fp4"}};
  const auto* found = find_value(names, operand.substr(0, operand.find(':')));
  if (found == nullptr) return {};
  return *found == "fp32" && tensor_cores ? "tf32" : *found;
}

std::string shape_of(Fields& fields) {
  const auto sizes = [&](std::initializer_list<const char*> names) {
    Cells parts;
    for (const char* name : names)
      parts.push_back(fields[name].empty() ? "?" : std::to_string(need_count(fields[name])));
    return join(parts, "x");
  };
  return fields.contains("h") ? sizes({"n", "h", "w", "c"}) + " by " + sizes({"k", "r", "s"})
                              : sizes({"m", "n", "k"});
}

ProfiledGemm make_result(Fields fields) {
  ProfiledGemm result{fields["Operation"], shape_of(fields)};
  if (fields["Runtime"].empty() || to_figure(fields["Runtime"]) == 0.0) {
    throw BadRow(fields["Status"].empty() || lower(fields["Status"]) == "success"
                     ? "the result has no runtime"
                     : "the kernel did not run: " + fields["Status"]);
  }
  const Cells figures = {fields["Runtime"], fields["GB/s"], fields["GFLOPs"], fields["Flops"]};
  const char mark = decimal_mark(figures);
  result.time_ms = need_figure(figures[0], mark);
  const Number gigaflops = to_figure(figures[2], mark);
  const Number operations = to_figure(figures[3], mark);
  if (!(result.time_ms > 1e-6) || (!gigaflops && !operations))
    throw BadRow("the result is cut short");
  result.tops = gigaflops ? *gigaflops / 1e3 : *operations / result.time_ms / 1e9;
  if (operations && std::abs(*operations / result.time_ms / 1e9 - result.tops) > 0.01 * result.tops)
    throw BadRow("its rate is not its operations over its runtime");
  // It prints GiB/s, whatever the column is called.
  if (const Number gib = to_figure(figures[1], mark)) result.gb_per_s = *gib * 1.073741824;

  const std::string how = fields["op_class"] + " " + result.name;
  if (contains(how, "tensorop") || contains(how, "simt"))
    result.tensor_cores = !contains(how, "simt");
  result.sparse = contains(result.name, "spgemm") || fields["OperationKind"] == "spgemm";
  result.precision = precision_of(fields[fields.contains("Activation") ? "Activation" : "A"],
                                  result.tensor_cores == true);
  // Forums eat the arguments, and the name has the type too.
  for (const std::string& word : split(result.name, '_')) {
    if (!result.precision) result.precision = precision_of(word, result.tensor_cores == true);
  }
  if (!fields["Disposition"].empty()) {
    result.disposition = lower(fields["Disposition"]);
    std::ranges::replace(*result.disposition, '_', ' ');
  }
  return result;
}

void read_arguments(std::string_view text, Fields& fields) {
  while (const auto rest = after(text, "--")) {
    text = *rest;
    const std::string_view word = take_word(text);
    const size_t equals = word.find('=');
    if (equals != std::string_view::npos && fields.size() < 200)
      fields[std::string(word.substr(0, equals))] = word.substr(equals + 1);
  }
}

Request read_command(std::string_view text) {
  Request request{std::string(text.substr(text.find("cutlass_profiler"), 500))};
  Fields arguments;
  read_arguments(text, arguments);
  request.sparsity = contains(text, "spgemm");
  if (const Text precision = precision_of(arguments["A"], false)) request.precisions = {*precision};
  return request;
}

class CutlassReader {
 public:
  explicit CutlassReader(Log& log) : log_(log), joiner_(log) {}

  void read() {
    for (Line& line : log_.lines) {
      if (line.taken) continue;
      joiner_.join_header(line, {"GFLOPs", "Operation"});
      if (auto header = Columns::from_header(line.text, {"GFLOPs", "Operation", "Runtime"})) {
        end_block();
        columns_ = std::move(header);
      } else if (contains(line.text, "cutlass_profiler --")) {
        end_block();
        request_ = read_command(line.text);
      } else if (!read_text(line) && columns_ && columns_->resembles_row(line.text)) {
        joiner_.join(line, [&](const std::string& text) { return read_csv(text).time_ms > 0; });
        log_.attempt(line, [&] {
          // The tool prints its results as text, and then again as CSV.
          ProfiledGemm result = read_csv(line.text);
          if (!in_text_.contains(identity(result))) add(std::move(result));
        });
      }
    }
    end_block();
    if (part_ != nullptr) part_->record.request = request_;
  }

 private:
  bool read_text(Line& line) {
    const size_t colon = std::string_view(line.text).substr(0, 20).find(':');
    const std::string key = colon == std::string::npos ? "" : squeezed(line.text.substr(0, colon));
    const std::string_view value = trim(std::string_view(line.text).substr(colon + 1));
    if (key == "Problem ID" || key == "Provider" || (key == "Operation" && block_ != nullptr))
      end_block();
    if (key == "Operation" && value.starts_with("cutlass")) block_ = &line;
    if (key == "OperationKind" || key == "Operation" || key == "Status" || key == "Disposition")
      fields_[key] = value;
    if (block_ == nullptr) return false;
    read_arguments(line.text, fields_);
    // A figure counts only with its unit after it, so that one cut short does not.
    for (const auto& [label, unit, column] : {std::tuple("Runtime", "ms", "Runtime"),
                                              {"FLOPs", "flops", "Flops"},
                                              {"Memory", "GiB/s", "GB/s"},
                                              {"Math", "GFLOP/s", "GFLOPs"}}) {
      if (key == label && contains(value, unit))
        fields_[column] = trim(value.substr(0, value.find(unit)));
    }
    if (key == "Math") end_block();
    return true;
  }

  void end_block() {
    if (block_ != nullptr) {
      log_.attempt(*block_, [&] {
        add(make_result(fields_));
        in_text_.insert(identity(part_->record.gemms.back()));
      });
    }
    block_ = nullptr;
    fields_.clear();
  }

  ProfiledGemm read_csv(std::string_view text) const {
    const Cells cells = columns_->row(text);
    Fields fields;
    for (size_t i = 0; i < cells.size(); ++i) {
      if (!cells[i].empty()) fields[columns_->names()[i]] = cells[i];
    }
    return make_result(std::move(fields));
  }

  static std::pair<std::string, double> identity(const ProfiledGemm& result) {
    return {result.shape, result.time_ms};
  }

  void add(ProfiledGemm result) {
    if (part_ == nullptr) part_ = &log_.begin("cutlass_profiler");
    part_->record.gemms.push_back(std::move(result));
  }

  Log& log_;
  RowJoiner joiner_;
  Part* part_ = nullptr;
  Line* block_ = nullptr;
  Fields fields_;
  std::optional<Columns> columns_;
  std::optional<Request> request_;
  std::set<std::pair<std::string, double>> in_text_;
};

}  // namespace

void read_cutlass(Log& log) { CutlassReader(log).read(); }

}  // namespace headroom
