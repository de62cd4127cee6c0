#include "analysis/logs/import.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "analysis/logs/merge.h"
#include "analysis/logs/readers.h"
#include "analysis/logs/wrapping.h"
#include "base/child_process.h"
#include "base/interrupt.h"
#include "base/mapping.h"
#include "base/text.h"

namespace headroom {
namespace {

constexpr size_t max_text_bytes = 256 * mebibyte;
// What a line costs beside its text, so that the limit holds for a file of short lines too.
constexpr size_t line_overhead_bytes = sizeof(Line) - sizeof(std::string);

constexpr const char* known_formats =
    "nvprof (text, CSV), nsys stats (text, CSV, .nsys-rep), cutlass_profiler (text, CSV), trtexec "
    "(log, times, profile, layer info), tegrastats, jetson_clocks --show, nvpmodel -q, "
    "nvpmodel.conf, jtop's CSV, llama-bench (Markdown, CSV, JSON), llama-cli, llama-server, "
    "ollama, vllm bench, Ultralytics, DeepStream, torch.profiler's table, ONNX Runtime's profile, "
    "known warnings and errors, Kenning's "
    "measurements, Headroom's results and ONNX models";

void refuse_binary(std::string_view start) {
  if (start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff"))
    throw InputError("it is UTF-16; save it as UTF-8");
  if (start.starts_with("\x1f\x8b") || start.starts_with("PK\x03\x04"))
    throw InputError("it is compressed; unpack it first");
}

bool is_nsys_report(const fs::path& path) {
  return path.extension() == ".nsys-rep" || path.extension() == ".qdrep";
}

}  // namespace

void LineSplitter::feed(std::string_view bytes) {
  // memchr is far quicker at one byte than any search for two, and most logs have no returns.
  const bool has_returns = bytes.find('\r') != std::string_view::npos;
  while (!bytes.empty()) {
    if (std::exchange(after_return_, false) && bytes[0] == '\n') {
      bytes.remove_prefix(1);
      continue;
    }
    const size_t end =
        has_returns ? std::ranges::find_if(bytes, [](char c) { return c == '\n' || c == '\r'; }) -
                          bytes.begin()
                    : std::min(bytes.find('\n'), bytes.size());
    line_ += bytes.substr(0, end);
    if (kept_bytes_ + line_.size() > max_text_bytes) {
      throw InputError("it holds more than the limit of {} MiB, beside any lines of tegrastats",
                       max_text_bytes / mebibyte);
    }
    if (end == bytes.size()) return;
    after_return_ = bytes[end] == '\r';
    bytes.remove_prefix(end + 1);
    end_line(false);
  }
}

bool LineSplitter::finish() {
  end_line(true);
  end_sample();
  tidy_lines();
  return had_samples_;
}

void LineSplitter::end_line(bool may_be_cut) {
  ++number_;
  remove_markup(line_);
  unwrap_json_message(line_);
  if (line_.empty()) return;
  const std::string_view text = prefixes_.remove(line_).text;
  const bool has_gap = std::exchange(ended_in_space_, line_.back() == ' ') || line_[0] == ' ';
  const bool is_sample = tegrastats_.starts_sample(text, may_be_cut);
  if (!is_sample && !sample_.text.empty() && continue_sample(sample_.text, text, has_gap)) {
    if (may_be_cut) log_.cut_line = sample_.number;
  } else {
    end_sample();
    if (may_be_cut && !text.empty()) log_.cut_line = number_;
    if (is_sample) {
      sample_.number = number_;
      sample_.text = text;
    } else {
      keep({number_, std::move(line_)});
    }
  }
  line_.clear();
}

void LineSplitter::keep(Line line) {
  kept_bytes_ += line.text.size() + line_overhead_bytes;
  log_.lines.push_back(std::move(line));
}

void LineSplitter::end_sample() {
  if (sample_.text.empty()) return;
  try {
    if (tegrastats_.take(sample_.text, log_.may_be_cut(sample_))) {
      had_samples_ = true;
    } else {
      keep(sample_);
    }
  } catch (const BadRow& error) {
    log_.complain(sample_, error.what());
  }
  sample_.text.clear();
}

void LineSplitter::tidy_lines() {
  join_wrapped_lines(log_.lines, prefixes_);
  if (!log_.lines.empty() && log_.cut_line == number_ && log_.lines.back().number < number_ &&
      !had_samples_)
    log_.cut_line = log_.lines.back().number;
  // Several containers or nodes may print at once, and a reader must see each one's lines in turn.
  std::map<std::string, size_t> indices;
  std::vector<std::vector<Line>> by_source(1);
  size_t index = 0;
  for (Line& line : log_.lines) {
    const UnprefixedLine own = prefixes_.remove(line.text);
    if (own.text.empty()) continue;
    if (!own.source.empty())
      index = indices.try_emplace(own.source, by_source.size()).first->second;
    if (index == by_source.size()) by_source.emplace_back();
    if (own.text.size() != line.text.size()) line.text = std::string(own.text);
    if (!line.spaced.empty()) line.spaced = std::string(prefixes_.remove(line.spaced).text);
    by_source[index].push_back(std::move(line));
  }
  log_.lines = std::move(by_source[0]);
  for (std::vector<Line>& lines : std::span(by_source).subspan(1))
    append(log_.lines, std::move(lines));
}

void Importer::read_file(const fs::path& path) {
  const FileDescriptor file = open_file(path, O_RDONLY);
  if (is_nsys_report(path)) {
    read_nsys_report(path);
  } else {
    read_stream(file.get(), path.string());
  }
}

// Only nsys can read its own reports. Its default summaries have had the same columns under
// changing names, so none is asked for by name.
void Importer::read_nsys_report(const fs::path& path) {
  const TemporaryFolder scratch;
  const FileDescriptor nothing = open_file("/dev/null", O_RDONLY);
  const FileDescriptor output = make_memory_file(0);
  std::optional<ChildProcess> nsys;
  try {
    nsys.emplace(Texts{"nsys", "stats", "--format", "csv", "--sqlite",
                       scratch.path() / "report.sqlite", fs::absolute(path)},
                 std::vector{nothing.get(), output.get(), output.get()});
  } catch (const MachineError& error) {
    throw MachineError("{}; put it on PATH, or explain what `nsys stats {}` prints where it is",
                       error.what(), path.string());
  }
  const ChildExit exit = nsys->wait();
  throw_if_interrupted();
  lseek(output.get(), 0, SEEK_SET);
  if (!exit.succeeded()) {
    throw InputError("nsys {} on {}{}", describe(exit), path.string(),
                     last_output(read_all(output.get(), path, max_text_bytes)));
  }
  read_stream(output.get(), path.string());
}

void Importer::read_stream(int fd, const std::string& name) {
  Log log;
  LogFile file{name};
  try {
    LineSplitter splitter(log, tegrastats_);
    std::string buffer(size_t{1} << 16U, '\0');
    for (bool is_first = true;; is_first = false) {
      const ssize_t count = read(fd, buffer.data(), buffer.size());
      // Ctrl-C is how `tegrastats | headroom explain` ends.
      if (fd == STDIN_FILENO && interrupting_signal() != 0) break;
      throw_if_interrupted();
      if (count == 0) break;
      if (count < 0) throw file_error("read", name, errno);
      if (is_first) refuse_binary(std::string_view(buffer).substr(0, count));
      splitter.feed(std::string_view(buffer).substr(0, count));
    }
    if (splitter.finish()) file.formats.emplace_back("tegrastats");
    for (const auto reader :
         {read_json, read_jtop, read_torch_profiler, read_nvprof, read_nsys, read_cutlass,
          read_llama_bench, read_trtexec, read_jetson_clocks, read_nvpmodel, read_ultralytics,
          read_deepstream, read_llama_timings, read_vllm_bench, read_messages})
      reader(log);
  } catch (const InputError& error) {
    throw InputError("cannot use {}: {}", name, error.what());
  }
  std::erase_if(log.parts, is_empty);
  for (const Part& part : log.parts) {
    if (!contains(file.formats, part.format)) file.formats.push_back(part.format);
  }
  if (file.formats.empty()) {
    Import own;
    log.report(name, own);
    const std::string why =
        own.unread_rows.empty()
            ? ""
            : fmt::format(" (line {}: {})", own.unread_rows[0].line, own.unread_rows[0].reason);
    throw InputError("nothing in {} can be read{}. The formats are: {}", name, why, known_formats);
  }
  log.report(name, summary_);
  summary_.files.push_back(std::move(file));
  parts_.push_back(std::move(log.parts));
}

Record Importer::finish(const Catalog& catalog, const ImportOptions& options) {
  std::optional<NvpmodelConf> modes;
  for (const auto& parts : parts_) {
    for (const Part& part : parts) {
      if (part.modes) modes = part.modes;
    }
  }
  Record record = merge_parts(std::move(parts_), tegrastats_, options.run, summary_);
  identify_board(catalog, options, modes, record);
  return record;
}

}  // namespace headroom
