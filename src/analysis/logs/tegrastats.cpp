#include "analysis/logs/tegrastats.h"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/logs/calendar.h"
#include "base/stats/descriptive.h"
#include "base/text.h"
#include "hardware/telemetry/tegra_nodes.h"

namespace headroom {

struct TegraEngine {
  Number load_percent;
  Number clock_mhz;
};

namespace {

constexpr size_t max_rails = 32;
constexpr size_t max_prefix = 200;
constexpr double mib_in_mb = 1.048576;

// Takes digits with a fraction off the text. Quicker than a general parser, which shows here.
Number take_number(std::string_view& text, std::string_view decimal_marks = ".") {
  double value = 0;
  size_t i = 0;
  for (; i < text.size() && i < 9 && is_digit(text[i]); ++i) value = 10 * value + (text[i] - '0');
  if (i == 0) return {};
  if (i + 1 < text.size() && decimal_marks.find(text[i]) != std::string_view::npos) {
    double scale = 1;
    for (++i; i < text.size() && i < 18 && is_digit(text[i]); ++i) {
      value = 10 * value + (text[i] - '0');
      scale *= 10;
    }
    value /= scale;
  }
  text.remove_prefix(i);
  return value;
}

bool take_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

// "936/3964MB"
std::optional<std::pair<double, double>> read_memory(std::string_view word) {
  const Number used = take_number(word);
  const Number total = take_prefix(word, "/") ? take_number(word) : Number();
  if (!used || !total || word != "MB") return {};
  return std::pair(*used, *total);
}

// "7%", "7%@408", "7%@[611,611]" or, on Thor, "@[314,314,314]".
TegraEngine take_engine(std::string_view& text) {
  TegraEngine engine{take_number(text)};
  if (!take_prefix(text, "%")) engine.load_percent.reset();
  if (engine.load_percent > 100.0) throw BadRow("a load is above 100%");
  if (!take_prefix(text, "@")) return engine;
  const bool is_list = take_prefix(text, "[");
  do {
    engine.clock_mhz = std::max(engine.clock_mhz, take_number(text));
  } while (is_list && take_prefix(text, ","));
  // A GPU that is powered down reads 0.
  if (engine.clock_mhz == 0.0) engine.clock_mhz.reset();
  return engine;
}

bool is_field_name(std::string_view word) {
  if (word == "CV" || word == "NC") return true;
  return word.size() >= 3 && word[0] >= 'A' && word[0] <= 'Z' &&
         word.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") == std::string_view::npos;
}

// A line may be broken in a word or between two, and the space at the break is often lost.
bool is_between_words(std::string_view before, std::string_view after) {
  const size_t digits = std::min(after.find_first_not_of("0123456789"), after.size());
  const std::string_view unit = after.substr(digits);
  if (is_field_name(before)) {
    return after[0] == '[' || (after[0] == '@' && before.ends_with("_FREQ")) ||
           (digits > 0 &&
            (unit.starts_with('/') || unit.starts_with('%') || unit.starts_with("mW")));
  }
  const bool is_whole = before.ends_with(']') || before.ends_with(')') || before.ends_with("MB") ||
                        before.ends_with("mW") || (before.ends_with('C') && contains(before, "@"));
  const bool ends_in_figure =
      is_digit(before.back()) && before.find_first_of("/@%") != std::string_view::npos;
  const bool starts_field = is_field_name(after) || (digits == 0 && after.find('@') > 1 &&
                                                     contains(after, "@") && !contains(after, ","));
  return is_whole ? !contains("/)@", after.substr(0, 1)) : ends_in_figure && starts_field;
}

}  // namespace

bool continue_sample(std::string& sample, std::string_view line, bool has_gap) {
  if (line.empty() || sample.size() + line.size() > 4096) return false;
  const std::string_view before = std::string_view(sample).substr(sample.find_last_of(" \t") + 1);
  // Prose and other tools' lines have signs or words that tegrastats never prints.
  if (line.find_first_of(":=$#|\"&<~!?*{}") != std::string_view::npos) return false;
  const Texts fields = words(line);
  for (const std::string& field :
       std::span(fields).first(fields.size() - 1).subspan(fields.size() > 1 ? 1 : 0)) {
    if (!is_field_name(field) && none_of(field, is_digit) && field != "off" && field != "fg" &&
        field != "bg" && field[0] != '(')
      return false;
  }
  const bool has_figures =
      line.find_first_of("@/%") != std::string_view::npos || contains(line, "mW");
  const bool is_open =
      before.find_first_of("/@") == std::string_view::npos ||
      !(before.ends_with("mW") || before.ends_with('C') || contains(sample, "POM_"));
  const bool is_end_of_field = fields.size() == 1 && line.size() <= 8 && is_open;
  if (!has_figures && !is_end_of_field) return false;
  sample.append(has_gap || is_between_words(before, fields[0]) ? " " : "").append(line);
  return true;
}

struct TegrastatsReader::Sample {
  Number second;
  std::pair<double, double> ram_mib;
  Number swap_mib;
  Number largest_free_block_mib;
  int64_t cores = 0;
  int64_t online_cores = 0;
  double core_load_sum = 0;
  TegraEngine busiest_core;
  TegraEngine gpu;
  TegraEngine memory;
  Number temperature_c;
  std::string_view hottest_zone;
  std::array<std::pair<std::string_view, double>, max_rails> rails_mw;
  size_t rail_count = 0;

  // "[3%@345,off,0%@345]"
  void read_cores(std::string_view text) {
    take_prefix(text, "[");
    do {
      ++cores;
      if (take_prefix(text, "off")) continue;
      const TegraEngine core = take_engine(text);
      if (!core.load_percent) throw BadRow("its list of cores is damaged");
      ++online_cores;
      core_load_sum += *core.load_percent;
      busiest_core = {std::max(busiest_core.load_percent, core.load_percent),
                      std::max(busiest_core.clock_mhz, core.clock_mhz)};
    } while (take_prefix(text, ","));
    if (!take_prefix(text, "]")) throw BadRow("its list of cores is damaged");
    // The TX1 has one clock for all of them.
    if (take_prefix(text, "@")) busiest_core.clock_mhz = take_number(text);
  }

  // "gpu@42.437C", or from JetPack 7.2 on "gpu@42.437C/42.5C". The PMIC's is a constant, and a zone
  // that is powered down reads -256.
  void read_zone(std::string_view word, size_t at) {
    std::string_view value = word.substr(at + 1);
    if (value.starts_with('-') || !value.ends_with('C')) return;
    const Number celsius = take_number(value, ".,");
    take_prefix(value, "°");
    if (!celsius || !(value == "C" || value.starts_with("C/")))
      throw BadRow(fmt::format("'{}' is not a temperature", word.substr(0, 40)));
    if (celsius > temperature_c && !word.starts_with("PMIC")) {
      temperature_c = celsius;
      hottest_zone = word.substr(0, at);
    }
  }

  // "920/920" or "5176mW/5176mW": now, and then the mean since tegrastats began. Thor may add the
  // highest, or give the first alone.
  void read_rail(std::string_view name, std::string_view value) {
    const Number milliwatts = take_number(value);
    const bool has_unit = take_prefix(value, "mW");
    if (!has_unit && contains(value, "W"))
      throw BadRow(fmt::format("the power of {} is not in whole mW", name.substr(0, 40)));
    if ((has_unit || (take_prefix(value, "/") && !value.ends_with('B'))) && rail_count < max_rails)
      rails_mw.at(rail_count++) = {name, *milliwatts};
  }

  void read_fields(std::string_view rest) {
    std::string_view name;
    for (auto word = take_word(rest); !word.empty(); name = word, word = take_word(rest)) {
      if (name == "RAM") throw BadRow("two samples run into each other");
      if (name == "SWAP") {
        if (const auto swap = read_memory(word)) swap_mib = swap->first;
      } else if (name == "(lfb") {
        // "2x1MB)" is the count and the size of the largest free blocks.
        std::string_view size = word.substr(std::min(word.find('x'), word.size() - 1) + 1);
        if (const Number value = take_number(size); value && size.ends_with("B)"))
          largest_free_block_mib = *value / (size.starts_with('k') ? 1024 : 1);
      } else if (word[0] == '[' && (name == "CPU" || name == "cpu")) {
        read_cores(word);
      } else if (name == "GR3D_FREQ" || name == "GR3D") {
        gpu = take_engine(word);
      } else if (name == "EMC_FREQ" || name == "EMC") {
        memory = take_engine(word);
      } else if (is_digit(word[0])) {
        read_rail(name, word);
      } else if (const size_t at = word.find('@'); at != std::string_view::npos) {
        read_zone(word, at);
      }
    }
  }
};

void ValueCounts::add(Number value) {
  if (!value) return;
  ++counts_[static_cast<int>(std::lround(std::min(*value, 1e5)))];
  ++total_;
}

Number ValueCounts::median() const {
  int64_t seen = 0;
  for (const auto& [value, count] : counts_) {
    seen += count;
    if (2 * seen >= total_) return value;
  }
  return {};
}

Number ValueCounts::least() const { return counts_.empty() ? Number() : counts_.begin()->first; }
Number ValueCounts::most() const { return counts_.empty() ? Number() : counts_.rbegin()->first; }

int64_t ValueCounts::count_below(double limit) const {
  int64_t below = 0;
  for (const auto& [value, count] : counts_) below += value < limit ? count : 0;
  return below;
}

bool TegrastatsReader::starts_sample(std::string_view line, bool may_be_cut) const {
  const size_t start = line.substr(0, max_prefix).find("RAM");
  // The Nano's lines have IRAM further on.
  if (start == std::string_view::npos || (start > 0 && line[start - 1] == 'I')) return false;
  std::string_view rest = line.substr(start + 3);
  return contains(rest, "(lfb") || read_memory(take_word(rest)) ||
         (may_be_cut && summary_.sample_count > 0);
}

bool TegrastatsReader::take(std::string_view line, bool may_be_cut) {
  // Scripts put their own timestamps in front.
  const size_t start = line.substr(0, max_prefix).find("RAM");
  if (start == std::string_view::npos) return false;
  std::string_view rest = line.substr(start + 3);
  const std::string_view memory = take_word(rest);
  Sample sample;
  if (const auto ram = read_memory(memory);
      ram && (contains(rest, "(lfb") || summary_.sample_count > 0)) {
    sample.ram_mib = *ram;
  } else if (contains(rest, "(lfb") || (may_be_cut && summary_.sample_count > 0)) {
    throw BadRow("its memory figures are damaged");
  } else {
    return false;
  }
  const std::string date = squeezed(line.substr(0, start));
  sample.second = seconds_of_date(date.substr(date.size() - std::min<size_t>(date.size(), 19)));
  sample.read_fields(rest);
  if (sample.cores == 0) throw BadRow("it is cut short");
  // Fewer rails would pass for less power.
  if (memory_sizes_.size() == 1 && sample.ram_mib.second == summary_.ram_total_mib && may_be_cut &&
      (sample.rail_count < rails_.size() || (temperature_c_ && !sample.temperature_c)))
    throw BadRow("it is cut short");
  add(sample);
  return true;
}

Number TegrastatsReader::add_rails(const Sample& sample) {
  Number total_mw;
  Number input_mw;
  for (const auto& [name, milliwatts] : std::span(sample.rails_mw).first(sample.rail_count)) {
    if (is_input_rail(name)) input_mw = milliwatts;
    if (adds_to_total(name)) total_mw = total_mw.value_or(0) + milliwatts;
    auto rail = std::ranges::find(rails_, name, &RailSum::name);
    if (rail == rails_.end() && rails_.size() >= 4 * max_rails) continue;
    if (rail == rails_.end()) rail = rails_.insert(rail, {std::string(name)});
    rail->sum_mw += milliwatts;
    rail->max_mw = std::max(rail->max_mw, milliwatts);
    ++rail->count;
  }
  if (input_mw) total_mw = input_mw;
  if (!total_mw) return {};
  total_power_.sum_mw += *total_mw;
  ++total_power_.count;
  return *total_mw / 1e3;
}

bool ClockDips::add(Number mhz, bool is_loaded) {
  const bool is_dip = is_loaded && mhz && held.most() > *mhz / 0.8;
  (is_dip ? dips : held).add(mhz);
  idle_count += !is_loaded && mhz ? 1 : 0;
  return is_dip;
}

bool ClockDips::falls_only_under_load() const {
  return dips.count() > 0 && held.count() >= 3 && *held.least() >= 0.8 * *held.most();
}

bool TegrastatsReader::is_gpu_throttled() const { return gpu_dips_.falls_only_under_load(); }

// A governor may lower a CPU that waits for the GPU, so the CPU must have held its clock at rest.
bool TegrastatsReader::is_cpu_throttled() const {
  return cpu_dips_.falls_only_under_load() && (cpu_dips_.idle_count >= 3 || is_gpu_throttled());
}

void TegrastatsReader::add(const Sample& sample) {
  const auto [used, total] = sample.ram_mib;
  if (summary_.sample_count++ == 0) {
    summary_.ram_first_mib = used;
    summary_.ram_total_mib = total;
    first_second_ = sample.second;
  }
  summary_.ram_max_mib = std::max(summary_.ram_max_mib, used);
  if (memory_sizes_.size() < 100) memory_sizes_.insert(total);
  if (sample.swap_mib) {
    least_swap_mib_ = std::min(least_swap_mib_.value_or(INFINITY), *sample.swap_mib);
    swap_growth_mib_ = std::max(swap_growth_mib_, *sample.swap_mib - *least_swap_mib_);
  }
  largest_free_block_mib_ = sample.largest_free_block_mib;
  if (sample.temperature_c > temperature_c_) {
    temperature_c_ = sample.temperature_c;
    hottest_zone_ = sample.hottest_zone;
  }
  cores_present_ = sample.cores;
  cores_online_ = sample.online_cores;
  const Number cpu_load = sample.online_cores > 0
                              ? sample.core_load_sum / static_cast<double>(sample.online_cores)
                              : Number();
  cpu_load_.add(cpu_load);
  busiest_core_.add(sample.busiest_core.load_percent);
  cpu_clock_.add(sample.busiest_core.clock_mhz);
  gpu_load_.add(sample.gpu.load_percent);
  gpu_clock_.add(sample.gpu.clock_mhz);
  memory_clock_.add(sample.memory.clock_mhz);
  if (sample.gpu.load_percent >= 10.0) {
    ++summary_.busy_count;
    busy_gpu_clock_.add(sample.gpu.clock_mhz);
    memory_load_.add(sample.memory.load_percent);
  }
  const Number power_w = add_rails(sample);
  const bool is_gpu_loaded = sample.gpu.load_percent >= 80.0;
  if (gpu_dips_.add(sample.gpu.clock_mhz, is_gpu_loaded)) gpu_dips_.power_w.add(power_w);
  if (cpu_dips_.add(sample.busiest_core.clock_mhz,
                    is_gpu_loaded || sample.busiest_core.load_percent >= 80.0))
    cpu_dips_.power_w.add(power_w);
  // Without timestamps, samples are taken to be a second apart, as they are by default.
  last_at_s_ = sample.second && first_second_
                   ? std::max(last_at_s_, *sample.second - *first_second_)
                   : last_at_s_ + 1;
  timeline_.add({.at_s = last_at_s_,
                 .system_memory_mb = used * mib_in_mb,
                 .system_cpu_percent = cpu_load,
                 .cpu_clock_mhz = sample.busiest_core.clock_mhz,
                 .gpu_load_percent = sample.gpu.load_percent,
                 .gpu_clock_mhz = sample.gpu.clock_mhz,
                 .memory_clock_mhz = sample.memory.clock_mhz,
                 .temperature_c = sample.temperature_c,
                 .power_w = power_w});
}

DeviceState TegrastatsReader::device_state() const {
  DeviceState state{.is_jetson = true};
  if (temperature_c_) state.hottest_zone = hottest_zone_;
  state.temperature_c = temperature_c_;
  // Of several boards' lines, nothing else describes any one of them.
  if (memory_sizes_.size() > 1) return state;
  if (largest_free_block_mib_) state.largest_free_block_mb = *largest_free_block_mib_ * mib_in_mb;
  state.cores_present = cores_present_;
  state.cores_online = cores_online_;
  state.memory_available_mb =
      std::max(0.0, summary_.ram_total_mib - summary_.ram_max_mib) * mib_in_mb;
  for (const auto& [name, clock] :
       {std::pair("gpu", is_gpu_throttled() ? &gpu_dips_.held : &gpu_clock_),
        {"cpu", is_cpu_throttled() ? &cpu_dips_.held : &cpu_clock_}}) {
    if (!clock->most()) continue;
    ClockState& seen = state.clocks.emplace_back(ClockState{name, clock->median()});
    // A pinned clock's readings scatter a little. One that only stayed put proves nothing.
    if (*clock->most() > 1.25 * *clock->least())
      std::tie(seen.min_mhz, seen.max_mhz) = std::pair(clock->least(), clock->most());
  }
  return state;
}

void TegrastatsReader::add_to(Record& record) const {
  if (summary_.sample_count == 0) return;
  Tegrastats& summary = record.tegrastats.emplace(summary_);
  summary.board_count = std::ssize(memory_sizes_);
  summary.has_timestamps = first_second_.has_value();
  summary.max_gpu_load_percent = gpu_load_.most();
  summary.busiest_core_percent = busiest_core_.median();
  summary.memory_load_percent = memory_load_.median();
  summary.max_gpu_clock_mhz = gpu_clock_.most();
  if (summary.board_count == 1 && (is_gpu_throttled() || is_cpu_throttled())) {
    const ClockDips& clock = is_gpu_throttled() ? gpu_dips_ : cpu_dips_;
    summary.throttled_count = clock.dips.count();
    summary.throttled_power_w = clock.power_w.median();
  }
  if (is_gpu_throttled()) {
    summary.throttled_gpu_clock_mhz = gpu_dips_.dips.median();
  } else {
    summary.slow_busy_count = busy_gpu_clock_.count_below(gpu_clock_.most().value_or(0) / 2);
  }
  for (const RailSum& rail : rails_)
    summary.rails.push_back(
        {rail.name, rail.sum_mw / static_cast<double>(rail.count) / 1e3, rail.max_mw / 1e3});

  Run run{.timeline = timeline_.samples()};
  for (TelemetrySample& sample : run.timeline) sample.energy_j.reset();
  run.phases = {{"logged", 0, last_at_s_}};
  run.telemetry = {.system_cpu_percent = cpu_load_.median(),
                   .cpu_clock_mhz = cpu_clock_.median(),
                   .gpu_load_percent = gpu_load_.median(),
                   .gpu_clock_mhz = gpu_clock_.median(),
                   .memory_clock_mhz = memory_clock_.median(),
                   .max_temperature_c = temperature_c_};
  // At least this many pages of 4 KiB went out.
  if (least_swap_mib_) run.telemetry.swapped_pages = std::llround(256 * swap_growth_mib_);
  record.telemetry = run.telemetry;
  record.runs = {run};
  record.device_state = device_state();
  record.context = Context{.memory_mb = summary_.ram_total_mib * mib_in_mb};
  if (total_power_.count > 0) {
    record.energy = Energy{"tegrastats",
                           total_power_.sum_mw / static_cast<double>(total_power_.count) / 1e3,
                           {},
                           "the logs do not say which samples belong to which inferences"};
  }
}

Number TegrastatsReader::mean_power_w(const std::array<double, 2>& seconds) const {
  std::vector<double> watts;
  for (const TelemetrySample& sample : timeline_.samples()) {
    // Timestamps are whole seconds, so the first and the last are only partly in the run.
    const double at = first_second_.value_or(NAN) + sample.at_s;
    if (sample.power_w && at > seconds[0] && at < seconds[1]) watts.push_back(*sample.power_w);
  }
  return watts.size() >= 2 ? mean(watts) : Number();
}

}  // namespace headroom
