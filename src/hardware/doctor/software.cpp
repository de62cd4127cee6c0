#include "base/text.h"
#include "hardware/doctor/inspect.h"
#include "hardware/platform/host.h"

namespace headroom {
namespace {

struct Release {
  int64_t l4t_major;
  const char* jetpack;
  const char* cuda_major;
};

constexpr std::array<Release, 6> releases = {{{32, "4", "10"},
                                              {34, "5", "11"},
                                              {35, "5", "11"},
                                              {36, "6", "12"},
                                              {38, "7", "13"},
                                              {39, "7", "13"}}};

Text toolkit_version(const SystemFiles& files) {
  if (const Text old = field_of(files.text("/usr/local/cuda/version.txt"), "CUDA Version"))
    return old;
  const Json json =
      Json::parse(files.text("/usr/local/cuda/version.json").value_or(""), nullptr, false);
  if (const Json::json_pointer at("/cuda/version"); json.contains(at) && json[at].is_string())
    return json[at].get<std::string>();
  return {};
}

// By the longest of its file's names, as in libcudnn.so.9.3.0.
void add_library(const SystemFiles& files, const char* name, const std::string& stem,
                 DeviceState& state) {
  const auto found = files.glob("/usr/lib/*-linux-gnu/" + stem + ".so.*.*");
  if (!found.empty())
    state.software.push_back({name, found.back().filename().string().substr(stem.size() + 4), {}});
}

// The quoted value in a line such as "cuda: Optional[str] = '12.6'".
Text python_value(const Text& source, std::string_view name) {
  const Text line = field_of(source, name);
  if (!line) return {};
  const auto parts = split(*line, contains(*line, "'") ? '\'' : '"');
  return parts.size() > 2 ? parts[1] : "none";
}

// Only the system's packages: a home folder's would tell who the user is.
void add_python_packages(const SystemFiles& files, DeviceState& state) {
  const fs::path packages = "/usr/local/lib/python3*/dist-packages";
  for (const fs::path& file : files.glob(packages / "torch/version.py")) {
    const Text source = files.text(file);
    state.software.push_back({"PyTorch", python_value(source, "__version__").value_or("?"),
                              python_value(source, "cuda")});
  }
  for (const fs::path& folder : files.glob(packages / "onnxruntime*-*.dist-info")) {
    const auto parts = split(folder.stem().string(), '-');
    state.software.push_back(
        {"ONNX Runtime", parts[1], parts[0] == "onnxruntime" ? Text("none") : Text()});
  }
}

}  // namespace

void inspect_software(const SystemFiles& files, const std::optional<GpuInfo>& gpu,
                      DeviceState& state) {
  state.module = module_number(files);
  const Count l4t_major = parse_integer(split(l4t_version(files).value_or(""), '.')[0]);
  if (const auto* release = find_in(releases, l4t_major, &Release::l4t_major)) {
    state.jetpack = release->jetpack;
    state.driver_cuda = release->cuda_major;
  }
  if (gpu) state.driver_cuda = gpu->cuda_version;
  state.driver_version = files.text("/sys/module/nvidia/version");
  state.has_cuda_compat = !files.glob("/usr/local/cuda/compat/libcuda.so*").empty();
  if (const Text toolkit = toolkit_version(files))
    state.software.push_back({"CUDA toolkit", *toolkit, toolkit});
  add_library(files, "cuDNN", "libcudnn", state);
  add_library(files, "TensorRT", "libnvinfer", state);
  add_python_packages(files, state);
}

}  // namespace headroom
