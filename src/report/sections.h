// A section with no elements is left out of the page.
#pragma once

#include "report/page.h"

namespace headroom {

Section answer_section(const Record& record);
Section latency_section(const Record& record);
Section sweep_section(const Record& record);
Section timeline_section(const Record& record);
Section stages_section(const Record& record);
Section quality_section(const Record& record);
Section ladder_section(const Record& record);
Section gemm_section(const Record& record);
Section bandwidth_section(const Record& record);
Section calls_section(const Record& record);
Section cpu_section(const Record& record);
Section device_section(const Record& record);
Section context_section(const Record& record);

void add_probe_answer(const Probe& probe, Section& section);

// As in "ONNXRuntime 1.24.2 on NVIDIA H100 (cuda:0), float16, CUDA graph, batch 1".
std::string describe_setup(const Record& record);
// As in "copy in" for "copy_in".
std::string spaced(std::string key);

}  // namespace headroom
