// The kinds of model, as a Record names them.
#pragma once

namespace headroom {

inline constexpr const char* onnx_format = "ONNX";
inline constexpr const char* torchscript_format = "TorchScript";
// What only Python can open: a timm or transformers folder, a .py file, or a pickled module.
inline constexpr const char* pytorch_format = "PyTorch";
inline constexpr const char* aotinductor_format = "AOTInductor";
inline constexpr const char* keras_format = "Keras";
inline constexpr const char* litert_format = "LiteRT";
inline constexpr const char* tvm_format = "TVM";
inline constexpr const char* iree_format = "IREE";
inline constexpr const char* tensorrt_format = "TensorRT";
inline constexpr const char* gguf_format = "GGUF";
// A folder with a model_index.json.
inline constexpr const char* diffusers_format = "diffusers";

}  // namespace headroom
