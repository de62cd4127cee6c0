#include "app/flow/flow_outputs.h"

#include "app/run/preflight.h"
#include "app/scenario/input_files.h"
#include "base/clock.h"
#include "data/video.h"
#include "flow/nodes/recording_files.h"
#include "flow/nodes/types.h"
#include "record/serialize.h"

namespace headroom::flow {
namespace {

std::vector<fs::path> files_written_by(const NodePlan& node) {
  if (node.type().role != Role::sink) return {};
  const Parameters& parameters = node.block.parameters;
  std::vector<fs::path> files =
      locations_in(parameters.find_if_declared<std::string>("pipeline").value_or(""), "filesink");
  for (const char* name : {"path", "predictions"}) {
    if (const Text path = parameters.find_if_declared<std::string>(name); path && path != "-")
      files.emplace_back(*path);
  }
  return files;
}

void list_files_read(const FlowFile& file, const FileVisitor& visit) {
  std::ranges::for_each(files_named_in(file.platform.parameters), visit);
  for (const FileNode& node : file.nodes) {
    Parameters parameters = node.plan.block.parameters;
    if (node.scenario) input_files (*node.scenario)(visit);
    if (node.plan.type().role == Role::sink && parameters.declares("path"))
      parameters.set("path", nullptr);
    if (node.plan.type().role == Role::source) {
      if (node.plan.dataset) input_files (*node.plan.dataset)(visit);
      const auto pipeline = parameters.find_if_declared<std::string>("pipeline").value_or("");
      std::ranges::for_each(locations_in(pipeline, "filesrc"), visit);
    }
    std::ranges::for_each(files_named_in(parameters), visit);
  }
}

}  // namespace

FileLister files_read_by(const FlowFile& file) {
  return std::bind_front(list_files_read, std::cref(file));
}

std::vector<fs::path> check_output_files(const NodePlan& node) {
  std::vector<fs::path> files = files_written_by(node);
  for (const fs::path& file : files) {
    if (fs::is_directory(file)) throw file_error("write", file, EISDIR);
    check_can_write(file);
  }
  return files;
}

void refuse_shared_files(const std::string& flow_path, const FlowFile& file) {
  std::map<fs::path, std::string> owners;
  for (const FileNode& node : file.nodes) {
    node.blame([&] {
      const std::vector<fs::path> outputs = files_written_by(node.plan);
      refuse_replacing(outputs, {flow_path}, files_read_by(file));
      if (node.plan.block.parameters.find_if_declared<double>("disk_budget")) {
        if (outputs.empty()) throw InputError("a disk_budget needs a file as the path");
        refuse_replacing(series_of(outputs[0]), {flow_path}, files_read_by(file));
      }
      for (const fs::path& output : outputs) {
        std::error_code unknown;
        const auto [owner, is_new] =
            owners.emplace(fs::weakly_canonical(fs::absolute(output), unknown), node.plan.name);
        if (!is_new && !unknown && !fs::is_character_file(output))
          throw InputError("it would write over {}, the file of {}", output.string(),
                           owner->second);
      }
    });
  }
}

Checkpoints::Checkpoints(const Plan& plan, Progress& progress) : progress_(progress) {
  for (const NodePlan& node : plan.nodes) {
    for (const fs::path& file : files_written_by(node)) {
      (node.block.parameters.find_if_declared<double>("disk_budget") ? series_ : files_)
          .push_back(file);
      if (has_video_extension(file))
        records_.push_back(fs::path(file).replace_extension(".partial.json"));
    }
  }
}

Checkpoints::~Checkpoints() {
  if (!first_ns_) return;
  std::error_code ignored;
  for (const fs::path& record : records_) fs::remove(record, ignored);
}

void Checkpoints::sync_files() const {
  for (const fs::path& file : files_) {
    if (fs::is_regular_file(file)) sync_to_disk(file);
  }
  // One file may just have been finished, and the next begun.
  for (const fs::path& path : series_) {
    const std::vector<fs::path> files = series_of(path);
    std::ranges::for_each(files | std::views::reverse | std::views::take(2), sync_to_disk);
  }
}

bool Checkpoints::is_record_due() const { return now_ns() >= next_ns_; }

void Checkpoints::write(const Record& partial) {
  constexpr int64_t longest_pause_ns = to_ns(5);
  if (!first_ns_) {
    if (const Text note = keep_earlier(records_)) progress_.note(*note);
    first_ns_ = now_ns();
  }
  next_ns_ = now_ns() + std::min((now_ns() - *first_ns_) / 10, longest_pause_ns);
  for (const fs::path& record : records_) {
    write_atomically(record, record_text(partial));
    sync_to_disk(record);
  }
}

}  // namespace headroom::flow
