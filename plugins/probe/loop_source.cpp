#include "probe/loop_source.h"

#include "kernel_sources.h"

namespace headroom::plugin {
namespace {

// Numbers the operands of an asm statement while its text is written.
struct Operands {
  int count = 0;
  std::string outputs;
  std::string inputs;

  std::string add(std::string& list, const std::string& operand) {
    list += (list.empty() ? "" : ", ") + operand;
    return "%" + std::to_string(count++);
  }

  std::string registers(std::string& list, const std::string& constraint, const char* array,
                        int size) {
    std::string text;
    for (int i = 0; i < size; ++i) {
      text += (i == 0 ? "{" : ", ") +
              add(list, '"' + constraint + "\"(" + array + "[" + std::to_string(i) + "])");
    }
    return text + "}";
  }
};

std::string multiply_macro(const Loop& loop, int cuda_version) {
  const bool grouped = loop.kind == Loop::Kind::wgmma;
  const int halves = loop.m == 8 ? 1 : 2;
  const std::string type(loop.format->ptx);
  const std::string sum = loop.format->is_integer() ? "s32" : "f32";
  Operands operands;
  const std::string d =
      operands.registers(operands.outputs, "+r", "d", (grouped ? loop.n / 8 : 1) * halves * 2);
  const std::string a = operands.registers(operands.inputs, "r", "a", halves * loop.a_words / 4);
  const std::string b = grouped ? operands.add(operands.inputs, "\"l\"(b)")
                                : operands.registers(operands.inputs, "r", "b", loop.b_words / 4);
  // The same pattern everywhere, of the odd elements, so that no thread's share of it matters.
  const std::string pattern = loop.format->bits == 32 ? "0xeeeeeeeeu" : "0xddddddddu";
  const std::string metadata =
      loop.sparse ? ", " + operands.add(operands.inputs, "\"r\"(" + pattern + ")") + ", 0" : "";

  std::string text;
  if (grouped) {
    // After "add to D" come the signs of A and B, and whether a 16-bit B is transposed.
    const std::string signs = loop.format->is_integer() ? "" : ", 1, 1";
    text = std::string("wgmma.mma_async") + (loop.sparse ? ".sp" : "") + ".sync.aligned." +
           loop.shape() + "." + sum + "." + type + "." + type + " " + d + ", " + a + ", " + b +
           metadata + ", 1" + signs + (loop.format->bits == 16 ? ", 0" : "");
  } else {
    // Without the promise of ordered metadata, newer GPUs take a slow path.
    const std::string sparse = cuda_version >= 12050 ? ".sp::ordered_metadata" : ".sp";
    text = "mma" + (loop.sparse ? sparse : "") + ".sync.aligned." + loop.shape() + ".row.col." +
           sum + "." + type + "." + type + "." + sum + " " + d + ", " + a + ", " + b + ", " + d +
           metadata;
  }
  return "#define MULTIPLY(d, a, b) asm volatile(\"" + text + ";\" : " + operands.outputs + " : " +
         operands.inputs + ")\n";
}

}  // namespace

std::string Loop::name() const {
  if (kind == Kind::fma) return "fma";
  if (kind == Kind::wgmma) return sparse ? "wgmma.sp" : "wgmma";
  return sparse ? "mma.sp" : "mma.sync";
}

std::string Loop::shape() const {
  return "m" + std::to_string(m) + "n" + std::to_string(kind == Kind::mma ? 8 : n) + "k" +
         std::to_string(k());
}

std::vector<Loop> loops_for(const Format& format, bool sparse, int capability, int cuda_version) {
  using Kind = Loop::Kind;
  if (format.name == "fp32") return {{Kind::fma, &format, false, 8, 8, 1, 1, 512, 1, 8}};
  if (format.name == "fp4" || capability < 75) return {};
  if (capability < 80) {
    if (sparse || (format.name != "fp16" && format.name != "int8")) return {};
    return {{Kind::mma, &format, false, format.is_integer() ? 8 : 16, 64, 4, 4, 256, 32, 4}};
  }
  const int b_words = sparse ? 16 : 8;
  std::vector<Loop> loops;
  if (capability == 90)
    loops.push_back({Kind::wgmma, &format, sparse, 64, 256, 8, b_words, 256, 128, 8});
  // Where mma has no FP8 of its own the compiler converts to FP16, once, outside the loop.
  const bool has_fp8 = (capability == 89 || capability >= 120) && cuda_version >= 12040;
  if (format.name != "fp8" || has_fp8)
    loops.push_back({Kind::mma, &format, sparse, 16, 64, 8, b_words, 512, 32, 4});
  return loops;
}

std::string loop_source(const Loop& loop, int cuda_version) {
  std::string source =
      loop.kind == Loop::Kind::fma ? "#define FMA\n" : multiply_macro(loop, cuda_version);
  if (loop.kind == Loop::Kind::wgmma) source += "#define WGMMA\n";
  for (const auto& [name, value] : {std::pair("M", loop.m),
                                    {"N", loop.n},
                                    {"A_WORDS", loop.a_words},
                                    {"B_WORDS", loop.b_words},
                                    {"THREADS", loop.threads},
                                    {"GROUP_THREADS", loop.group_threads},
                                    {"UNROLL", loop.unroll}}) {
    source += std::string("#define ") + name + " " + std::to_string(value) + "\n";
  }
  return source + loops_source;
}

std::string idle_loop_source() { return std::string("#define IDLE\n") + loops_source; }

}  // namespace headroom::plugin
