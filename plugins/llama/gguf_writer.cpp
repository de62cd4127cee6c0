// Writes GGUF headers with ggml. It loads only ggml's base library, which starts no back end.
#include <gguf.h>

#include <filesystem>
#include <memory>
#include <nlohmann/json.hpp>

#include "common/boundary.h"
#include "headroom/gguf_plugin.h"
#include "llama/api.h"

namespace headroom::llama {
namespace {

static_assert(HEADROOM_GGUF_ALIGNMENT == GGUF_DEFAULT_ALIGNMENT);

// llama.cpp insists on each key's own type.
void set_value(const plugin::Library& ggml, gguf_context* file, const std::string& key,
               const nlohmann::json& value) {
  if (value.is_string()) {
    HEADROOM_NEED(ggml, gguf_set_val_str)(file, key.c_str(), value.get<std::string>().c_str());
  } else if (value.is_array() && value.at(0).is_string()) {
    std::vector<const char*> texts;
    for (const auto& text : value) texts.push_back(text.get_ref<const std::string&>().c_str());
    HEADROOM_NEED(ggml, gguf_set_arr_str)(file, key.c_str(), texts.data(), texts.size());
  } else if (value.is_array()) {
    const std::vector<int32_t> numbers = value;
    HEADROOM_NEED(ggml, gguf_set_arr_data)(file, key.c_str(), GGUF_TYPE_INT32, numbers.data(),
                                           numbers.size());
  } else if (value.is_number_float()) {
    HEADROOM_NEED(ggml, gguf_set_val_f32)(file, key.c_str(), value);
  } else if (key == "split.no" || key == "split.count") {
    HEADROOM_NEED(ggml, gguf_set_val_u16)(file, key.c_str(), value);
  } else if (key == "split.tensors.count") {
    HEADROOM_NEED(ggml, gguf_set_val_i32)(file, key.c_str(), value);
  } else {
    HEADROOM_NEED(ggml, gguf_set_val_u32)(file, key.c_str(), value);
  }
}

void add_tensors(const plugin::Library& ggml, gguf_context* file, const nlohmann::json& tensors) {
  const size_t bytes = (tensors.size() + 1) * HEADROOM_NEED(ggml, ggml_tensor_overhead)();
  const std::unique_ptr<ggml_context, decltype(&ggml_free)> context(
      HEADROOM_NEED(ggml, ggml_init)({.mem_size = bytes, .mem_buffer = nullptr, .no_alloc = true}),
      HEADROOM_NEED(ggml, ggml_free));
  for (const nlohmann::json& listed : tensors) {
    const std::string name = listed.at("name");
    const std::vector<int64_t> shape = listed.at("shape");
    const int type = listed.at("type");
    if (type >= GGML_TYPE_COUNT)
      throw std::runtime_error("this version of llama.cpp is too old for the type of " + name);
    ggml_tensor* tensor = HEADROOM_NEED(ggml, ggml_new_tensor)(
        context.get(), static_cast<ggml_type>(type), static_cast<int>(shape.size()), shape.data());
    HEADROOM_NEED(ggml, ggml_set_name)(tensor, name.c_str());
    HEADROOM_NEED(ggml, gguf_add_tensor)(file, tensor);
  }
}

int write_header(const char* path, const char* library, const char* text, HeadroomError* error) {
  return plugin::guarded(error, [&] {
    const plugin::Library ggml(
        std::filesystem::path(library_file(library)).replace_filename("libggml-base.so"),
        cannot_load);
    const std::unique_ptr<gguf_context, decltype(&gguf_free)> file(
        HEADROOM_NEED(ggml, gguf_init_empty)(), HEADROOM_NEED(ggml, gguf_free));
    const auto header = nlohmann::json::parse(text);
    for (const auto& [key, value] : header.at("metadata").items())
      set_value(ggml, file.get(), key, value);
    add_tensors(ggml, file.get(), header.at("tensors"));
    if (!HEADROOM_NEED(ggml, gguf_write_to_file)(file.get(), path, /*only_meta=*/true))
      throw std::runtime_error(std::string("ggml cannot write ") + path);
  });
}

}  // namespace
}  // namespace headroom::llama

HEADROOM_EXPORT const HeadroomGgufApi* headroom_gguf_plugin() {
  static const HeadroomGgufApi table = {HEADROOM_GGUF_ABI, headroom::llama::write_header};
  return &table;
}
