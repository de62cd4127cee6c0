#include <cmath>

#include "base/tensor.h"
#include "report/sections.h"

namespace headroom {
namespace {

std::string figure(Number value) { return value ? format_number(value) : "-"; }

std::string precision_title(const std::string& name) {
  std::string title = split(name, '_')[0];
  for (char& c : title) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  return name.ends_with("_sparse") ? title + " sparse" : title;
}

Number tops_of(const std::vector<Rung>& rungs, std::string_view name) {
  const auto* found = find_in(rungs, name, &Rung::name);
  return found != nullptr ? found->tops : Number();
}

std::string sentence(std::string text) {
  // Names such as cuSPARSELt keep their spelling.
  if (!text.empty() && !text.starts_with("cu") && !text.starts_with("lib"))
    text[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(text[0])));
  return text + ".";
}

Bar rung_bar(const Rung& rung, Number above) {
  const std::map<std::string, std::string> labels = {{"peak", "peak today"},
                                                     {"loop", "instruction loop"},
                                                     {"library", "library, searched"},
                                                     {"default", "default call"}};
  Bar bar{labels.contains(rung.name) ? labels.at(rung.name) : spaced(rung.name),
          rung.tops.value_or(0), rung.tops ? figure(rung.tops) : "skipped"};
  if (rung.tops && above)
    bar.text += fmt::format(" ({:+}%)", std::lround(100 * (*rung.tops / *above - 1)));
  if (!rung.detail.empty()) bar.note = rung.detail + ". ";
  if (rung.reason) bar.note += sentence(*rung.reason);
  return bar;
}

Bars ladder_bars(const Ladder& ladder) {
  Bars bars{{}, precision_title(ladder.name) + ", in TOPS"};
  Number above;
  for (const Rung& rung : ladder.rungs) {
    bars.bars.push_back(rung_bar(rung, above));
    if (rung.tops) above = rung.tops;
  }
  for (const Rung& rung : ladder.asides) {
    bars.bars.push_back(rung_bar(rung, {}));
    bars.bars.back().aside = true;
  }
  return bars;
}

std::string microseconds(Number value) {
  return value ? format_ms(*value / 1e3, *value / 1e4) : "-";
}

Table calls_table(const Probe& probe) {
  Table table{{"Call", "p50", "p90", "p99", "Max", "In system calls"}, {}};
  const auto* system_call = find_in(probe.baselines, "system call", &CallLatency::name);
  const double unit = system_call != nullptr ? system_call->p50_us.value_or(0) : 0;
  for (const auto* list : {&probe.calls, &probe.baselines}) {
    for (const CallLatency& call : *list) {
      const std::string name = (list == &probe.baselines ? "baseline: " : "") + call.name +
                               (call.size_mb ? ", " + format_megabytes(call.size_mb) : "");
      table.rows.push_back({name, microseconds(call.p50_us), microseconds(call.p90_us),
                            microseconds(call.p99_us), microseconds(call.max_us),
                            figure(unit > 0 && call.p50_us ? *call.p50_us / unit : Number())});
    }
  }
  return table;
}

// A row for each size and number of live handles, and a column for each call.
Table virtual_memory_table(const Probe& probe, Number CallLatency::* percentile,
                           const std::string& folded_title) {
  Table table{{"Size", "Live handles"}, {}, 1, folded_title};
  for (const CallLatency& call : probe.virtual_memory) {
    if (call.name == probe.virtual_memory[0].name)
      table.rows.push_back(
          {format_megabytes(call.size_mb), format_count(call.live_handles.value_or(0))});
    if (table.rows.size() == 1)
      table.header.push_back(call.name.starts_with("cuMem") ? call.name.substr(5) : call.name);
    table.rows.back().push_back(figure(call.*percentile));
  }
  return table;
}

std::string address_space_text(const AddressSpace& space) {
  return fmt::format(
      "The largest range that can be reserved is {} GB, and the total {}{} GB; past that the "
      "driver says \"{}\". "
      "This is address space and not memory: reserving it all took {} of the {} GB that were free.",
      format_number(space.largest_gb), space.exhausted ? "" : "at least ",
      format_number(space.total_gb), space.refusal, format_megabytes(space.memory_used_mb),
      format_number(space.free_memory_gb));
}

}  // namespace

void add_probe_answer(const Probe& probe, Section& section) {
  std::vector<Tile> tiles;
  Table table{{"TOPS", "Advertised", "Peak today", "Loop", "Library", "Default call"}, {}};
  for (const Ladder& ladder : probe.compute) {
    Row& row = table.rows.emplace_back(Row{precision_title(ladder.name)});
    for (const char* rung : {"advertised", "peak", "loop", "library", "default"})
      row.push_back(figure(tops_of(ladder.rungs, rung)));
    const Number library = tops_of(ladder.rungs, "library");
    const Number advertised = tops_of(ladder.rungs, "advertised");
    if (library && (ladder.name == "fp16" || ladder.name.starts_with("int8"))) {
      tiles.push_back({precision_title(ladder.name) + " products", format_quantity(library, "TOPS"),
                       advertised
                           ? fmt::format("{:.0f}% of the advertised {}",
                                         100 * *library / *advertised, format_number(advertised))
                           : ""});
    }
  }
  if (!probe.bandwidth.empty())
    tiles.push_back({"GPU memory, copy",
                     format_quantity(probe.bandwidth.back().copy_gb_per_s, "GB/s"),
                     "read plus written"});
  if (const auto* launch = find_in(probe.calls, "kernel launch", &CallLatency::name)) {
    tiles.push_back({"Kernel launch", microseconds(launch->p50_us), "of the host's time, p50"});
  }
  if (probe.cpu) {
    tiles.push_back(
        {"CPU, FP32", format_quantity(probe.cpu->all_cores.gflops, "GFLOPS"),
         fmt::format("{} threads, {}", probe.cpu->all_cores.threads, probe.cpu->instructions)});
  }
  if (probe.sustained && !probe.sustained->tops.empty()) {
    tiles.push_back({"Sustained", format_quantity(probe.sustained->tops.back(), "TOPS"),
                     "after " + format_quantity(probe.sustained->at_s.back(), "s")});
  }
  section.add(tiles);
  section.add(table);

  std::map<std::string, Texts> names_by_reason;
  for (const Skipped& skipped : probe.skipped)
    names_by_reason[skipped.reason].push_back(skipped.name);
  for (const Ladder& ladder : probe.compute) {
    for (const Rung& rung : ladder.rungs) {
      if (!rung.tops && rung.reason)
        names_by_reason[*rung.reason].push_back(ladder.name + " " + rung.name);
    }
  }
  for (const auto& [reason, names] : names_by_reason)
    section.add(Paragraph{fmt::format("Not measured: {}. {}", join(names), sentence(reason))});
}

Section ladder_section(const Record& record) {
  Section section{"From the datasheet to your first call", {}};
  if (!record.probe || record.probe->compute.empty()) return section;
  section.add(
      Paragraph{"Each figure is a burst of a few milliseconds on random data, whose result was "
                "checked. A percentage is the step from the rung above."});
  for (const Ladder& ladder : record.probe->compute) section.add(ladder_bars(ladder));
  return section;
}

Section gemm_section(const Record& record) {
  Section section{"Matrix products", {}, true};
  if (!record.probe) return section;
  Table best{{"Fastest", "MxNxK", "Layout", "Algorithm"}, {}, 4};
  for (const GemmResult& gemm : record.probe->best_gemms)
    best.rows.push_back(
        {precision_title(gemm.name), to_string(gemm.shape), gemm.layout, gemm.algorithm});
  section.add(best);

  Table own{{"Your shape", "Precision", "Layout", "Time", "TOPS", "GB/s", "Default TOPS"}, {}, 3};
  Facts kernels;
  for (const GemmResult& gemm : record.probe->user_gemms) {
    own.rows.push_back({to_string(gemm.shape), precision_title(gemm.name), gemm.layout,
                        format_ms(gemm.time_ms), figure(gemm.tops),
                        figure(gemm.gb_per_s) + (gemm.fits_in_cache ? " (cached)" : ""),
                        figure(gemm.default_tops)});
    kernels.add(
        fmt::format("{} {} {}", to_string(gemm.shape), precision_title(gemm.name), gemm.layout),
        join(gemm.kernels) + "; " + gemm.algorithm);
  }
  if (!own.rows.empty()) section.elements.insert(section.elements.end(), {own, kernels});
  if (!section.elements.empty())
    section.add(
        Paragraph{"All matrices go row by row. In TN, B is stored as N by K, like a linear layer's "
                  "weights; in NN as K by N."});
  return section;
}

Section bandwidth_section(const Record& record) {
  Section section{"Memory", {}, true};
  if (!record.probe) return section;
  const Probe& probe = *record.probe;
  Chart chart{.title = "GB/s by the size of the working set",
              .x_label = "MB",
              .traces = {{.label = "read"}, {.label = "write"}, {.label = "copy"}},
              .x_is_log10 = true};
  Table table{{"Working set", "Read, GB/s", "Write, GB/s", "Copy, GB/s"}, {}};
  for (const Bandwidth& point : probe.bandwidth) {
    const std::array rates = {point.read_gb_per_s, point.write_gb_per_s, point.copy_gb_per_s};
    for (size_t i = 0; i < rates.size(); ++i)
      chart.traces[i].points.push_back({std::log10(point.working_set_mb), rates[i]});
    table.rows.push_back({format_megabytes(point.working_set_mb), figure(rates[0]),
                          figure(rates[1]), figure(rates[2])});
  }
  if (probe.cache_mb > 0.0)
    chart.marks.push_back({"L2 cache", std::log10(*probe.cache_mb), std::log10(*probe.cache_mb)});
  if (!table.rows.empty()) section.elements = {chart, table};

  Bars bars{{}, "Between host and GPU, in GB/s"};
  for (const Transfer& transfer : probe.transfers)
    bars.bars.push_back({spaced(transfer.name), transfer.gb_per_s, figure(transfer.gb_per_s)});
  section.add(bars);
  return section;
}

Section calls_section(const Record& record) {
  Section section{"Driver calls", {}, true};
  if (!record.probe || record.probe->baselines.empty()) return section;
  const Probe& probe = *record.probe;
  section.elements = {calls_table(probe),
                      Paragraph{"If a call is slower on one board than on another by "
                                "as much as the baselines are, the CPU explains it."}};
  if (!probe.virtual_memory.empty()) {
    section.add(
        Paragraph{"Virtual memory: each cuMem call's p50, in µs. Set Create beside the baseline "
                  "for cleared pages."});
    section.add(virtual_memory_table(probe, &CallLatency::p50_us, ""));
    section.add(virtual_memory_table(probe, &CallLatency::p90_us, "The same at p90"));
  }
  Table pool{{"To map and unmap", "With a new handle", "With one from a pool", "Saved"}, {}};
  for (const PoolSaving& saving : probe.pool) {
    pool.rows.push_back({format_megabytes(saving.size_mb), microseconds(saving.fresh_us),
                         microseconds(saving.reused_us),
                         format_percent(1 - saving.reused_us / saving.fresh_us)});
  }
  section.add(pool);
  if (probe.address_space) section.add(Paragraph{address_space_text(*probe.address_space)});
  return section;
}

Section cpu_section(const Record& record) {
  Section section{"CPU", {}, true};
  if (!record.probe || !record.probe->cpu) return section;
  const CpuProbe& cpu = *record.probe->cpu;
  Table rates{{"Threads", "FP32 GFLOPS", "Read, GB/s", "Copy, GB/s"}, {}};
  for (const CpuRates& each : {cpu.one_core, cpu.all_cores}) {
    rates.rows.push_back({std::to_string(each.threads), figure(each.gflops),
                          figure(each.read_gb_per_s), figure(each.copy_gb_per_s)});
  }
  Table clocks{{"Core", "Measured MHz", "Reported MHz"}, {}, 1, "Each core's clock"};
  for (const CoreClock& core : cpu.clocks)
    clocks.rows.push_back(
        {std::to_string(core.cpu), figure(core.measured_mhz), figure(core.reported_mhz)});
  section.elements = {rates, clocks};
  if (!cpu.clocks.empty()) {
    const auto [slowest, fastest] = std::ranges::minmax(cpu.clocks, {}, &CoreClock::measured_mhz);
    section.add(
        Paragraph{fmt::format("The fastest core was measured at {} MHz, and the slowest at {}.",
                              figure(fastest.measured_mhz), figure(slowest.measured_mhz))});
  }
  return section;
}

}  // namespace headroom
