#include "probe/formats.h"

#include <cmath>

#include "support/gtest.h"

namespace headroom::plugin {
namespace {

TEST(Formats, DecodeAsTheirStandardsSay) {
  EXPECT_EQ(format_named("fp32").decode(0xc0490fdb), -3.14159274F);
  EXPECT_EQ(format_named("fp16").decode(0x7bff), 65504);
  EXPECT_EQ(format_named("bf16").decode(0x3fc0), 1.5);
  EXPECT_EQ(format_named("fp8").decode(0x7e), 448);
  EXPECT_EQ(format_named("int8").decode(0x80), -128);
  const std::vector<double> fp4 = {0, 0.5, 1, 1.5, 2, 3, 4, 6};
  for (uint32_t code = 0; code < 8; ++code)
    EXPECT_EQ(format_named("fp4").decode(code + 8), -fp4[code]);
}

TEST(RandomValues, AreWhatTheirBytesSayAndSparseOnesKeepTwoOfFour) {
  const RandomValues half(format_named("fp16"), 4096, 1, true);
  for (size_t group = 0; group < 4096; group += 4) {
    int kept = 0;
    for (size_t i = group; i < group + 4; ++i) {
      ASSERT_EQ(half[i],
                format_named("fp16").decode(half.bytes()[2 * i] + 256U * half.bytes()[2 * i + 1]));
      kept += half[i] != 0 ? 1 : 0;
    }
    ASSERT_EQ(kept, 2);
  }
  const RandomValues nibbles(format_named("fp4"), 64, 1);
  for (size_t i = 0; i < 64; ++i)
    ASSERT_EQ(nibbles[i], format_named("fp4").decode((nibbles.bytes()[i / 2] >> (i % 2 * 4)) & 15));
}

TEST(CheckResult, RefusesWhatIsOffOrNotANumber) {
  const std::vector<double> expected = {3, 4};
  EXPECT_NO_THROW(check_result(std::vector{3.0, 4.04}, expected, 0.01));
  EXPECT_THROW(check_result(std::vector{3.0, 4.06}, expected, 0.01), WrongResult);
  EXPECT_THROW(check_result(std::vector<double>{3, NAN}, expected, 0.01), WrongResult);
}

}  // namespace
}  // namespace headroom::plugin
