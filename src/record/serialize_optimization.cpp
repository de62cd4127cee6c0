#include "record/record.h"
#include "record/serialize.h"

namespace headroom {

HEADROOM_JSON_FIELDS(PairedAnswers, answer_count, agreeing_count, agreement, top1_change,
                     top1_change_ci)
HEADROOM_JSON_FIELDS(LayerError, name, type, snr_db)
HEADROOM_JSON_FIELDS(OptimizationStep, name, graph, input_format, format, path, size_bytes, sha256,
                     tools, precision, target, duration_s, cached, calibration, calibration_count,
                     notes, unhonoured, files_read, worst_layers, fidelity)
HEADROOM_JSON_FIELDS(Search, objective, maximize, limits, exhaustive, elapsed_s, out_of_time,
                     resumed_count, winner, candidates)

}  // namespace headroom
