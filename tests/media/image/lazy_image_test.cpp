#include "media/image/lazy_image.h"

#include "media/value.h"
#include "support/gtest.h"

namespace headroom {
namespace {

TEST(LazyImage, ItsPixelsAreMadeOnceAndOnlyWhenTheyAreRead) {
  int made = 0;
  const auto make = [&] {
    ++made;
    Image image(3, 2, 1);
    image.pixels = {1, 2, 3, 4, 5, 6};
    return image;
  };
  const SharedImage whole{{{3, 2}, 1, make}};
  const SharedImage part = cut_out(whole, {1, 1, {2, 1}});
  EXPECT_EQ(part.size().width, 2);
  EXPECT_EQ(made, 0);
  EXPECT_THAT(part.pixels->pixels, testing::ElementsAre(5, 6));
  EXPECT_EQ(whole.pixels->pixels.size(), 6U);
  EXPECT_EQ(made, 1);
}

TEST(LazyImage, YuvThatIsCutShortIsRefusedAtOnce) {
  EXPECT_THROW(LazyImage(std::string(5, 0), {PixelFormat::nv12, {2, 2}, 2}), InputError);
}

}  // namespace
}  // namespace headroom
