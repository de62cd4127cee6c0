// These datasets have pictures that are not sorted into classes.
#pragma once

#include "data/dataset.h"

namespace headroom {

DatasetType images_dataset();
DatasetType yolo_dataset();
DatasetType open_images_dataset();
DatasetType depth_dataset();
DatasetType video_dataset();

}  // namespace headroom
