#include <algorithm>

#include "report/sections.h"

namespace headroom {

std::string spaced(std::string key) {
  std::ranges::replace(key, '_', ' ');
  return key;
}

Page make_page(const Record& record) {
  Page page{record.name, describe_setup(record), "", {}};
  if (record.context) {
    page.footer = "Measured by Headroom " + record.context->headroom_version + " at " +
                  record.context->started_at + ".";
  }
  for (const auto make :
       {answer_section, latency_section, sweep_section, ladder_section, gemm_section,
        bandwidth_section, calls_section, cpu_section, timeline_section, stages_section,
        quality_section, device_section, context_section}) {
    if (Section section = make(record); !section.elements.empty())
      page.sections.push_back(std::move(section));
  }
  return page;
}

}  // namespace headroom
