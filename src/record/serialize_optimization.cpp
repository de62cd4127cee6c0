#include "record/serialize_optimization.h"

#include "base/json_fields.h"
#include "record/serialize_outputs.h"

namespace headroom {

HEADROOM_JSON_FIELDS(PairedAnswers, answer_count, agreeing_count, agreement, top1_change,
                     top1_change_ci)
HEADROOM_JSON_FIELDS(OutputError, name, max_error, relative_error, cosine, non_finite_count,
                     part_error, part)
HEADROOM_JSON_FIELDS(Fidelity, unknown_reason, mismatch, samples, batch_count, max_error,
                     relative_error, cosine, non_finite_count, answer_count, agreeing_count,
                     agreement, top1_change, top1_change_ci, quality_key, quality_change,
                     quality_loss, quality_count, answer_kind, clear_count, changed_count, overlap,
                     part_error, constant, outputs)
HEADROOM_JSON_FIELDS(LayerError, name, type, snr_db)
HEADROOM_JSON_FIELDS(OptimizationStep, name, input_format, format, path, size_bytes, sha256, tools,
                     precision, target, duration_s, cached, calibration, calibration_count, notes,
                     unhonoured, files_read, worst_layers, fidelity)
HEADROOM_JSON_FIELDS(Candidate, name, status, reason, runs, objective, p50_ms, p99_ms,
                     samples_per_s, top1, quality, cosine, energy_per_sample_j, on_front)
HEADROOM_JSON_FIELDS(Search, objective, maximize, limits, exhaustive, elapsed_s, out_of_time,
                     resumed_count, winner, candidates)

}  // namespace headroom
