// Buffers that are lent again and again, since freeing one stalls a GPU.
#pragma once

#include <algorithm>
#include <bit>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

namespace headroom {

// A `Place` is an address or an offset. Any thread may use it, and a loan may outlast it.
template <typename Place>
class Pool {
 public:
  // `release` is called for each buffer once the pool and all its loans have ended.
  explicit Pool(std::function<Place(size_t bytes)> make, std::function<void(Place)> release = {})
      : make_(std::move(make)) {
    shelves_->release = std::move(release);
  }

  std::shared_ptr<const Place> lend(size_t bytes) {
    // Sizes come in few steps, so that frames of many sizes need few buffers.
    const size_t step = std::max<size_t>(std::bit_ceil(bytes) / 8, 4096);
    const size_t size = (bytes / step + 1) * step;
    const std::scoped_lock lock(shelves_->mutex);
    std::vector<Place>& shelf = shelves_->by_size[size];
    if (shelf.empty()) shelf.push_back(make_(size));
    const Place place = shelf.back();
    shelf.pop_back();
    return {new Place(place), [shelves = shelves_, size](const Place* lent) {
              const std::unique_ptr<const Place> owned(lent);
              const std::scoped_lock giving_back(shelves->mutex);
              shelves->by_size[size].push_back(*lent);
            }};
  }

 private:
  struct Shelves {
    ~Shelves() {
      for (const auto& [size, shelf] : by_size) {
        if (release) std::ranges::for_each(shelf, release);
      }
    }

    std::function<void(Place)> release;
    std::mutex mutex;
    std::map<size_t, std::vector<Place>> by_size;
  };

  std::function<Place(size_t)> make_;
  std::shared_ptr<Shelves> shelves_ = std::make_shared<Shelves>();
};

}  // namespace headroom
