// The frame rates that DeepStream's applications print.
#include "analysis/logs/cells.h"
#include "analysis/logs/readers.h"
#include "base/stats/descriptive.h"
#include "base/text.h"

namespace headroom {
namespace {

constexpr size_t max_streams = 1024;

// deepstream-app prints "59.97 (60.00)" for each stream, the rate now and its mean so far. The
// Python examples print "{'stream0': 29.9, 'stream1': 30.0}".
std::vector<double> read_rates(std::string_view rest, bool may_be_cut) {
  std::vector<double> rates;
  const bool is_python = rest.starts_with('{');
  if (may_be_cut && !rest.ends_with(is_python ? '}' : ')')) throw BadRow("it is cut short");
  for (auto word = take_word(rest); !word.empty() && rates.size() < max_streams;
       word = take_word(rest)) {
    if (!is_digit(word[0])) continue;
    word = word.substr(0, word.find_first_of(is_python ? ",}" : "("));
    rates.push_back(need_figure(word, contains(word, ",") ? ',' : '.'));
  }
  return rates;
}

}  // namespace

void read_deepstream(Log& log) {
  std::vector<std::vector<double>> streams;
  for (Line& line : log.lines) {
    // Markdown takes the stars for bold type, and drops them.
    const auto rest = after(line.text, "PERF:");
    if (line.taken || !rest || rest->empty() || (!is_digit(rest->front()) && rest->front() != '{'))
      continue;
    log.attempt(line, [&] {
      const std::vector<double> rates = read_rates(*rest, log.may_be_cut(line));
      streams.resize(std::max(streams.size(), rates.size()));
      for (size_t i = 0; i < rates.size(); ++i) {
        // A stream reads 0 until its first frame.
        if (rates[i] > 0 || !streams[i].empty()) streams[i].push_back(rates[i]);
      }
    });
  }
  if (streams.empty()) return;
  log.begin("DeepStream").streams = collect(streams, [](const std::vector<double>& rates) {
    return rates.empty() ? StreamRate()
                         : StreamRate{std::ssize(rates), std::ranges::min(rates), median(rates),
                                      std::ranges::max(rates)};
  });
}

}  // namespace headroom
