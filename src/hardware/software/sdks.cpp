#include "hardware/software/sdks.h"

#include "hardware/software/missing.h"
#include "hardware/software/tensorrt.h"

namespace headroom {
namespace {

using Folders = std::vector<fs::path>;

// Gathers one SDK's parts into a recipe, and names the SDK and its fix if one is missing.
class SdkParts {
 public:
  // Without the SDK's own `roots`, it looks under CMAKE_PREFIX_PATH and then in the system.
  SdkParts(const SoftwareSearch& search, PluginRecipe& recipe, std::string piece, std::string fix,
           Folders roots = {})
      : search_(search),
        recipe_(recipe),
        piece_(std::move(piece)),
        fix_(std::move(fix)),
        roots_(std::move(roots)) {
    const std::string prefixes = search.variable("CMAKE_PREFIX_PATH").value_or("");
    for (const std::string& prefix : split(replace_all(prefixes, ";", ":"), ':')) {
      if (!prefix.empty()) roots_.emplace_back(prefix);
    }
    roots_.insert(roots_.end(), {"/usr/local", "/usr"});
  }

  fs::path header(const std::string& file, const Texts& below = {"include"},
                  const char* variable = "") {
    const Text named = search_.variable(variable);
    fs::path folder = need("header " + file, file, named ? Folders{*named} : under_roots(below));
    recipe_.include_folders.push_back(folder);
    return folder;
  }

  fs::path link(const std::string& file) {
    fs::path folder = need("library " + file, file, library_folders());
    recipe_.linked_libraries.push_back(folder / file);
    recipe_.library_folders.push_back(folder);
    return folder;
  }

  Folders library_folders() const {
    return under_roots({"lib", "lib/" + architecture() + "-linux-gnu", "lib64", "build/bin"});
  }

 private:
  std::string architecture() const {
#ifdef __aarch64__
    return search_.is_live() ? "aarch64" : "*";
#else
    return search_.is_live() ? "x86_64" : "*";
#endif
  }

  Folders under_roots(const Texts& below) const {
    Folders folders;
    for (const fs::path& root : roots_) {
      for (const std::string& part : below) folders.push_back(root / part);
    }
    return folders;
  }

  fs::path need(const std::string& what, const std::string& file, const Folders& folders) {
    const auto folder = search_.folder_with(file, folders);
    if (!folder)
      throw MissingSoftware({piece_, fmt::format("The {} of {} is missing", what, piece_), fix_});
    recipe_.versioned_files.push_back(*folder / file);
    return *folder;
  }

  const SoftwareSearch& search_;
  PluginRecipe& recipe_;
  std::string piece_;
  std::string fix_;
  Folders roots_;
};

Folders named_root(const SoftwareSearch& search, const char* variable) {
  const Text root = search.variable(variable);
  return root ? Folders{*root} : Folders();
}

void add_cuda_headers(const SoftwareSearch& search, PluginRecipe& recipe) {
  Folders roots = named_root(search, "CUDA_HOME");
  roots.insert(roots.end(), {"/usr/local/cuda", "/usr/local/cuda-*.*"});
  SdkParts cuda(search, recipe, "the CUDA toolkit", toolkit_fix(search), roots);
  for (const char* file : {"cuda.h", "cuda_runtime_api.h", "crt/host_defines.h"})
    cuda.header(file, {"include", "targets/*/include"}, "CUDA_RUNTIME_INCLUDE_DIR");
}

// Late releases define the usual name as another macro, which has the number.
Count major_in(const Text& version_header) {
  for (const char* name : {"TRT_MAJOR_ENTERPRISE", "NV_TENSORRT_MAJOR"}) {
    if (const Number major = number_field(version_header, std::string("#define ") + name))
      return static_cast<int64_t>(*major);
  }
  return {};
}

PluginRecipe locate_tensorrt(const SoftwareSearch& search) {
  PluginRecipe recipe{{"*.cpp", "full/*.cpp"}};
  const InstalledTensorRt library = find_installed_tensorrt(search);
  const std::string fix = tensorrt_fix(search);
  SdkParts tensorrt(search, recipe, "TensorRT", fix, {library.folder.parent_path()});
  fs::path headers;
  for (const char* file : {"NvInfer.h", "NvInferPlugin.h", "NvOnnxParser.h", "NvInferVersion.h"})
    headers = tensorrt.header(file, {"include", "include/*-linux-gnu"}, "TENSORRT_INCLUDE_DIR");
  const Count major = major_in(search.files().unrecorded().text(headers / "NvInferVersion.h"));
  if (major && major != library.major) {
    throw MissingSoftware(
        {"TensorRT",
         fmt::format("TensorRT's headers are of version {}, and its library of {}", *major,
                     library.major),
         fix});
  }
  recipe.versioned_files.push_back(library.file);
  add_cuda_headers(search, recipe);
  return recipe;
}

PluginRecipe locate_libtorch(const SoftwareSearch& search) {
  PluginRecipe recipe{{"model.cpp", "package.cpp", "session.cpp"}};
  Folders roots = named_root(search, "TORCH_ROOT");
  constexpr const char* where =
      "import sys; del sys.path[0]; import importlib.util as u; "
      "print(u.find_spec('torch').submodule_search_locations[0])";
  if (const Text folder = roots.empty() ? search.output_of({"python3", "-c", where}) : Text())
    roots.emplace_back(*folder);
  roots.emplace_back("/usr/local/lib/python3*/dist-packages/torch");
  SdkParts torch(search, recipe, "LibTorch",
                 "python3 -m pip install torch, or name a LibTorch in TORCH_ROOT", roots);
  torch.header("torch/script.h");
  const fs::path folder = torch.link("libtorch_cpu.so");
  // AOTInductor's code names libtorch.so, which nothing here calls, and must find it loaded.
  for (const char* file : {"libc10.so", "libtorch.so"}) torch.link(file);
  const bool has_cuda = search.folder_with("libtorch_cuda.so", {folder}).has_value();
  recipe.sources.emplace_back(has_cuda ? "gpu_cuda.cpp" : "gpu_absent.cpp");
  if (!has_cuda) return recipe;
  // cudart comes with LibTorch. Linking another could bring a second CUDA into the process.
  for (const char* file : {"libtorch_cuda.so", "libc10_cuda.so"}) torch.link(file);
  add_cuda_headers(search, recipe);
  return recipe;
}

PluginRecipe locate_ffmpeg(const SoftwareSearch& search) {
  PluginRecipe recipe;
  SdkParts ffmpeg(search, recipe, "FFmpeg", "sudo apt-get install libavformat-dev libswscale-dev",
                  named_root(search, "FFMPEG_ROOT"));
  for (const std::string name : {"avformat", "avcodec", "swscale", "avutil"}) {
    ffmpeg.header(fmt::format("lib{0}/{0}.h", name),
                  {"include", "include/*-linux-gnu", "include/ffmpeg"}, "FFMPEG_INCLUDE_DIR");
    ffmpeg.link("lib" + name + ".so");
  }
  return recipe;
}

PluginRecipe locate_gstreamer(const SoftwareSearch& search) {
  PluginRecipe recipe;
  SdkParts gstreamer(search, recipe, "GStreamer",
                     "sudo apt-get install libgstreamer-plugins-base1.0-dev");
  gstreamer.header("gst/app/gstappsink.h", {"include/gstreamer-1.0"});
  gstreamer.header("glib.h", {"include/glib-2.0"});
  for (const char* name : {"gstapp-1.0", "gstvideo-1.0", "gstreamer-1.0", "gobject-2.0"})
    gstreamer.link(fmt::format("lib{}.so", name));
  recipe.include_folders.push_back(gstreamer.link("libglib-2.0.so") / "glib-2.0/include");
  return recipe;
}

// ROS's own Fast DDS comes first, also where sudo has cleared ROS's variables.
PluginRecipe locate_dds(const SoftwareSearch& search) {
  PluginRecipe recipe;
  Folders roots = named_root(search, "FASTDDS_ROOT");
  roots.emplace_back("/opt/ros/" + search.variable("ROS_DISTRO").value_or("*"));
  SdkParts dds(search, recipe, "Fast DDS", "sudo apt-get install libfastrtps-dev", roots);
  dds.header("fastdds/dds/domain/DomainParticipant.hpp",
             {"include", "include/fastrtps", "include/fastdds"}, "FASTDDS_INCLUDE_DIR");
  dds.header("fastcdr/Cdr.h", {"include", "include/fastcdr"}, "FASTCDR_INCLUDE_DIR");
  // Version 3 renamed the library.
  const fs::path folder = dds.link("libfastcdr.so");
  dds.link(search.folder_with("libfastdds.so", {folder}) ? "libfastdds.so" : "libfastrtps.so");
  return recipe;
}

PluginRecipe locate_llama(const SoftwareSearch& search) {
  PluginRecipe recipe;
  SdkParts llama(
      search, recipe, "llama.cpp",
      "build llama.cpp as docs/guides/families/llm.md says, and export LLAMA_ROOT=its/folder",
      named_root(search, "LLAMA_ROOT"));
  llama.header("llama.h", {"include"}, "LLAMA_INCLUDE_DIR");
  llama.header("ggml.h", {"include", "ggml/include"}, "GGML_INCLUDE_DIR");
  // The library is not linked. If there is one here, it becomes the one that is loaded by default.
  if (const auto folder = search.folder_with("libllama.so", llama.library_folders()))
    recipe.library_folders.push_back(*folder);
  return recipe;
}

}  // namespace

const std::vector<Sdk>& sdks() {
  static const std::vector<Sdk> all = {{tensorrt_plugin, "TensorRT", locate_tensorrt},
                                       {"libtorch", "TorchScript models", locate_libtorch},
                                       {"ffmpeg", "video files and RTSP", locate_ffmpeg},
                                       {"gstreamer", "GStreamer pipelines", locate_gstreamer},
                                       {"dds", "ROS 2", locate_dds},
                                       {"llama", "language models", locate_llama}};
  return all;
}

const Sdk* sdk_of(std::string_view plugin) { return find_in(sdks(), plugin, &Sdk::plugin); }

std::vector<fs::path> unlinked_runtimes_in(const fs::path& folder) {
  const fs::path onnxruntime = folder / "libonnxruntime.so.1";
  return fs::exists(onnxruntime) ? std::vector{onnxruntime} : std::vector<fs::path>();
}

}  // namespace headroom
