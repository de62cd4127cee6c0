#include "analysis/explain/rules.h"
#include "analysis/logs/known_messages.h"

namespace headroom {
namespace {

const LogMessage* message_of(const Import& logs, int64_t run, std::string_view id) {
  return find_where(logs.messages,
                    [&](const LogMessage& one) { return one.run == run && one.id == id; });
}

Finding failure_of(const Import& logs, const LogMessage& end) {
  const bool is_trtexec =
      any_of(logs.files, [](const LogFile& file) { return contains(file.formats, "trtexec"); });
  const std::string name = is_trtexec ? "trtexec" : tensorrt_tool;
  const std::string tool = logs.run_count > 1 ? fmt::format("Run {} of {}", end.run, name) : name;
  const LogMessage* error = message_of(logs, end.run, message_id::error);
  for (const KnownMessage& known : known_messages()) {
    const LogMessage* seen = message_of(logs, end.run, known.id);
    if (!known.cause || seen == nullptr ||
        (known.needs && message_of(logs, end.run, *known.needs) == nullptr))
      continue;
    std::string evidence = fmt::format("It printed \"{}\"", seen->text);
    if (error != nullptr && error->text != seen->text)
      evidence += fmt::format(", and its first error is \"{}\"", error->text);
    return {"tool-failed", severity::error, fmt::format("{} failed: {}.", tool, *known.cause),
            evidence + ".", known.advice};
  }
  if (error == nullptr) {
    return {"tool-failed", severity::error, tool + " failed, and the log does not hold the cause.",
            end.text, "trtexec writes errors to standard error: keep them with `2>&1 | tee log`."};
  }
  return {"tool-failed", severity::error, fmt::format("{} failed: {}", tool, error->text),
          fmt::format("That is the first of its {} error(s).", error->count),
          "Later errors mostly follow from the first. --verbose shows what led to it."};
}

}  // namespace

std::vector<Finding> message_findings(const Record& record) {
  std::vector<Finding> findings;
  if (!record.imported) return findings;
  const Import& logs = *record.imported;
  for (const LogMessage& message : logs.messages) {
    if (message.id == message_id::failed) findings.push_back(failure_of(logs, message));
  }
  const int64_t shown = logs.shown_run.value_or(1);
  if (message_of(logs, shown, message_id::failed) != nullptr) return findings;
  for (const KnownMessage& known : known_messages()) {
    const LogMessage* seen = message_of(logs, shown, known.id);
    if (!known.finding || seen == nullptr) continue;
    // The first of one kind is the most telling.
    if (contains(findings, *known.finding, &Finding::id)) continue;
    findings.push_back({*known.finding, known.severity,
                        replace_all(known.message, "{count}", format_count(seen->count)),
                        fmt::format("It printed \"{}\".", seen->text),
                        known.advice + (known.source.empty() ? "" : " See " + known.source)});
  }
  if (const LogMessage* end = message_of(logs, shown, message_id::no_result);
      end != nullptr && !record.timing && record.layers.empty()) {
    findings.push_back({"no-result", severity::warning, "trtexec's log holds no timing.", end->text,
                        "Keep all that it prints, with `trtexec ... 2>&1 | tee log`."});
  }
  return findings;
}

bool has_void_figures(const Record& record) {
  return record.imported && any_of(known_messages(), [&](const KnownMessage& known) {
           const Import& logs = *record.imported;
           return known.severity == severity::error &&
                  message_of(logs, logs.shown_run.value_or(1), known.id) != nullptr;
         });
}

}  // namespace headroom
