#include "optimize/precision/operators.h"

#include <unordered_map>

#include "base/text.h"

namespace headroom {
namespace {

std::unordered_map<std::string, OperatorTraits> list_operators() {
  using enum OperatorRole;
  constexpr uint8_t all = 0xff;
  constexpr int64_t same = 0;
  constexpr auto boolean = static_cast<int64_t>(DataType::boolean);
  constexpr auto uint8 = static_cast<int64_t>(DataType::uint8);
  const std::vector<std::pair<OperatorTraits, const char*>> groups = {
      {{weighted, all, {same}}, "Attention Conv ConvTranspose DeformConv Einsum Gemm MatMul"},
      {{weighted, 0b1110'1111, {same}}, "GRU LSTM RNN"},
      {{arithmetic, all, {same}},
       "Abs Acos Acosh Add Asin Asinh Atan Atanh AveragePool BatchNormalization Ceil Clip Cosh Div "
       "Elu Erf Exp Floor Gelu GlobalAveragePool GlobalMaxPool GridSample GroupNormalization "
       "HardSigmoid HardSwish InstanceNormalization LeakyRelu Log Max Mean Min Mish Mul "
       "Neg Pow PRelu Reciprocal Relu RMSNormalization Round Selu Shrink Sigmoid Sign Sinh Softmax "
       "Softplus Softsign Sqrt Sub Sum Swish Tanh ThresholdedRelu"},
      {{arithmetic, 0b1, {same}},
       "Col2Im ReduceL1 ReduceMax ReduceMean ReduceMin ReduceSum Resize Upsample"},
      {{arithmetic, 0b111, {same}}, "RotaryEmbedding"},
      {{arithmetic, all, {same, onnx_float32}}, "LayerNormalization"},
      {{arithmetic, 0b1, {same, onnx_int64}}, "MaxPool"},
      {{arithmetic, 0b11, {uint8}}, "QuantizeLinear"},
      {{arithmetic, 0b10, {same}}, "DequantizeLinear"},
      {{selecting, 0b1, {same}},
       "Cast CenterCropPad Compress DepthToSpace Expand Flatten Gather GatherElements GatherND "
       "Hardmax Identity MaxUnpool Reshape ReverseSequence Slice SpaceToDepth Split Squeeze Tile "
       "Transpose Trilu Unsqueeze"},
      {{selecting, 0, {same}}, "ConstantOfShape"},
      {{selecting, all, {same}}, "Concat"},
      {{selecting, 0b101, {same}}, "Pad Scatter ScatterElements ScatterND"},
      {{selecting, 0b110, {same}}, "Where"},
      {{selecting, 0b1, {same, boolean}}, "Dropout"},
      {{selecting, 0b1, {same, onnx_int64}}, "TopK"},
      {{selecting, 0b1, {onnx_int64}}, "ArgMax ArgMin NonZero Shape Size"},
      {{selecting, all, {boolean}},
       "And Equal Greater GreaterOrEqual IsNaN Less LessOrEqual Not Or Xor"},
      {{precise, all, {same}}, "Celu Cos Mod Range Sin Tan"},
      // Most of these square or exponentiate inside, where no measured range shows it.
      {{precise, 0b1, {same}},
       "AffineGrid CumSum Det DFT GlobalLpPool LogSoftmax LpNormalization LpPool LRN MaxRoiPool "
       "MeanVarianceNormalization ReduceL2 ReduceLogSum ReduceLogSumExp ReduceProd ReduceSumSquare "
       "RoiAlign STFT"},
      {{precise, 0b100, {same}}, "OneHot"},
      {{precise, 0b1, {same, onnx_int64}}, "Unique"},
      {{precise, 0b1, {boolean}}, "IsInf"},
      {{precise, 0b1, {uint8, onnx_float32, uint8}}, "DynamicQuantizeLinear"},
      {{precise, 0b11, {onnx_int64}}, "NonMaxSuppression"},
  };
  std::unordered_map<std::string, OperatorTraits> operators;
  for (const auto& [traits, names] : groups) {
    for (const std::string& name : words(names)) operators.emplace(name, traits);
  }
  return operators;
}

}  // namespace

const OperatorTraits* traits_of_operator(const OnnxNode& node) {
  static const auto operators = list_operators();
  const auto* found = find_value(operators, node.type);
  return node.domain.empty() && found != nullptr ? found : nullptr;
}

bool is_any_of(const OnnxNode& node, std::initializer_list<std::string_view> types) {
  return node.domain.empty() && contains(types, node.type);
}

}  // namespace headroom
