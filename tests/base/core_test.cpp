#include <cmath>
#include <cstring>

#include "base/document.h"
#include "base/secrets.h"
#include "base/tensor.h"
#include "base/text.h"
#include "support/gtest.h"

namespace headroom {
namespace {

double half_value(uint16_t bits) {
  return load_element(DataType::float16, reinterpret_cast<std::byte*>(&bits));
}

uint16_t half_bits(double value) {
  uint16_t bits = 0;
  store_element(DataType::float16, reinterpret_cast<std::byte*>(&bits), value);
  return bits;
}

TEST(Float16, EveryValueIsAsTheStandardDefinesAndTiesGoToEven) {
  for (uint16_t bits = 0; bits < 0x7c00; ++bits) {
    const int exponent = bits >> 10;
    const double value =
        std::ldexp((bits & 0x3ff) + (exponent > 0 ? 1024 : 0), std::max(exponent, 1) - 25);
    ASSERT_EQ(half_value(bits), value);
    ASSERT_EQ(half_bits(-value), bits | 0x8000);
    const double next = bits == 0x7bff ? 65536 : half_value(bits + 1);
    ASSERT_EQ(half_bits((value + next) / 2), bits + bits % 2);
  }
  EXPECT_TRUE(std::isnan(half_value(half_bits(NAN))));
  EXPECT_EQ(half_value(half_bits(1e30)), INFINITY);
}

TEST(Tensor, CopiesThroughStridesAndClampsIntegers) {
  Tensor tensor = Tensor::allocate("", DataType::float32, {2, 3});
  for (int i = 0; i < 6; ++i) tensor.set(i, 100 * i - 100);
  tensor.shape = {3, 2};
  tensor.strides = {1, 3};
  EXPECT_EQ(tensor.copy_as(DataType::uint8).bytes(), std::string_view("\0\xc8\0\xff\x64\xff", 6));
  EXPECT_THAT(refusal([] { parse_shape("99999999x99999999x99999999"); }), HasSubstr("limit"));
}

TEST(Secrets, AreMaskedAndTheRestIsKept) {
  for (const auto& [text, masked] :
       {std::pair("get https://me:pw@host/a.onnx now", "get https://***@host/a.onnx now"),
        {"https://me:p@ss@host/a", "https://***@host/a"},
        {"https://me:p/w@host/a", "https://***@host/a"},
        {"https://host:8080/a@b?sig=abc#sha256=1", "https://host:8080/a@b?***#sha256=1"},
        {"runtime.provider_options.Auth_Token=abc x", "runtime.provider_options.Auth_Token=*** x"},
        {"hf://org/name@v1/m.onnx", "hf://org/name@v1/m.onnx"},
        {"gh://org:repo/a@2.onnx", "gh://org:repo/a@2.onnx"}}) {
    EXPECT_EQ(redact(text), masked);
  }
  EXPECT_EQ(redact_json({{"a", {{"my_password", "x"}, {"n", 1}}}}).dump(),
            R"({"a":{"my_password":"***","n":1}})");
}

TEST(Document, RefusesBombsAndDepthQuickly) {
  std::string bomb = "a0: &a0 [x, x]\n";
  for (int i = 1; i < 40; ++i) bomb += fmt::format("a{0}: &a{0} [*a{1}, *a{1}]\n", i, i - 1);
  EXPECT_THAT(refusal([&] { parse_document(bomb, "f"); }), HasSubstr("more than 200000 values"));
  EXPECT_THAT(refusal([] { parse_document(std::string(100'000, '['), "f"); }),
              HasSubstr("deeper than 64"));
  EXPECT_THAT(refusal([] { parse_document("a: &a [*a]", "f"); }), HasSubstr("the anchor 'a'"));
  EXPECT_THAT(
      refusal([] { parse_json(std::string(100'000, '[') + std::string(100'000, ']'), "f"); }),
      HasSubstr("deeper than 64"));
}

TEST(Document, MergesAnchorsAndRefusesRepeatedKeys) {
  const Node node = parse_document("a: &a {x: 1, y: 2}\nb:\n  <<: *a\n  y: 3\n", "f");
  EXPECT_EQ(node.find("b")->find("x")->text, "1");
  EXPECT_EQ(node.find("b")->find("y")->text, "3");
  EXPECT_EQ(refusal([] { parse_document("a: 1\na: 2", "f"); }), "f:2: 'a' is given twice");
}

TEST(Text, NumbersAreWholeTextsAndFinite) {
  EXPECT_EQ(parse_integer(" 1e4 "), 10'000);
  for (const char* text : {"", "1.5", "1,000", "12ms", "nan", "inf", "0x10"})
    EXPECT_FALSE(parse_integer(text)) << text;
}

TEST(Shape, AnEmptyAxisDoesNotHideImpossibleOnes) {
  EXPECT_EQ(element_count({3, 0, 5}), 0);
  EXPECT_THROW(element_count({0, 9'999'919'999, 999'991'000}), InputError);
}

}  // namespace
}  // namespace headroom
