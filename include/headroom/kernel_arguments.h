/* Each of the CUDA plug-in's kernels takes one of these structures, and is compiled with this text
 * and no other header. A pointer is to device memory or to mapped host memory. Types are numbered
 * as in ONNX. */
#ifndef HEADROOM_KERNEL_ARGUMENTS_H
#define HEADROOM_KERNEL_ARGUMENTS_H

#define HEADROOM_KERNELS(KERNEL)                   \
  KERNEL(copy_tensor, HeadroomCopy)                \
  KERNEL(find_non_finite, HeadroomNumberCheck)     \
  KERNEL(find_peaks, HeadroomPeakSearch)           \
  KERNEL(find_cosines, HeadroomCosines)            \
  KERNEL(convert_yuv, HeadroomYuvConversion)       \
  KERNEL(resample, HeadroomResampling)             \
  KERNEL(crop, HeadroomCropping)                   \
  KERNEL(activate_grid, HeadroomGridActivation)    \
  KERNEL(find_candidates, HeadroomCandidateSearch) \
  KERNEL(suppress_overlaps, HeadroomSuppression)   \
  KERNEL(mix_planes, HeadroomMaskMixing)           \
  KERNEL(threshold_masks, HeadroomMaskScaling)     \
  KERNEL(encode_runs, HeadroomRunEncoding)         \
  KERNEL(find_winners, HeadroomWinnerSearch)       \
  KERNEL(label_pixels, HeadroomPixelLabelling)

enum {
  HEADROOM_ROUND_NEVER = 0,
  HEADROOM_ROUND_AT_THE_END = 1,
  HEADROOM_ROUND_EACH_PASS = 2,
  HEADROOM_ROUND_AS_OPENCV = 3
};
enum {
  HEADROOM_WEIGHT_BITS = 22,
  HEADROOM_MAX_COPY_RANK = 8,
  HEADROOM_MAX_CHECKED = 8,
  HEADROOM_MAX_CROPS = 16,
  HEADROOM_MAX_THREADS = 1024
};

/* This is a view of floats of any width. The steps count elements. */
typedef struct HeadroomTable {
  const void* values;
  int type;
  int entry_step;
  int field_step;
} HeadroomTable;

/* This copies floats with any strides into contiguous floats, or else 32-bit words as they are. */
typedef struct HeadroomCopy {
  const void* source;
  void* target;
  int source_type;
  int target_type;
  int rank;
  unsigned count;
  unsigned shape[HEADROOM_MAX_COPY_RANK];
  long long strides[HEADROOM_MAX_COPY_RANK];
} HeadroomCopy;

typedef struct HeadroomChecked {
  const void* values;
  int type;
  unsigned count;
  /* Each run of `row_length` values has a flag of its own, which is set if it holds NaN. */
  unsigned row_length;
  int* nan_flags;
} HeadroomChecked;

/* The grid has a row of blocks for each tensor. */
typedef struct HeadroomNumberCheck {
  HeadroomChecked tensors[HEADROOM_MAX_CHECKED];
  int* infinity_flag;
} HeadroomNumberCheck;

/* This is the first of a map's greatest cells, with its neighbours where it has them. */
typedef struct HeadroomPeak {
  int x;
  int y;
  float value;
  float left;
  float right;
  float above;
  float below;
} HeadroomPeak;

/* The grid has a block for each map. */
typedef struct HeadroomPeakSearch {
  const void* maps;
  int type;
  int width;
  int height;
  HeadroomPeak* peaks;
} HeadroomPeakSearch;

/* This gives the cosine between each entry of a table and a target. */
typedef struct HeadroomCosines {
  HeadroomTable table;
  int entries;
  int fields;
  const float* target;
  float* cosines;
} HeadroomCosines;

/* This says how the levels of red, green and blue become one slot of a model's input. */
typedef struct HeadroomInput {
  void* values;
  int type; /* It is float32, float16 or uint8. */
  int width;
  int height;
  int channels_first;
  int source[3];
  float scale[3];
  float offset[3];
  float padding[3];
} HeadroomInput;

typedef struct HeadroomAxisWeights {
  /* Each of `count` pixels has `taps_each` pairs of an index and a weight. */
  const int* taps;
  int taps_each;
  int count;
  /* The first of them lies here in the input. The input's other pixels are padding. */
  int first;
} HeadroomAxisWeights;

typedef struct HeadroomResampledPicture {
  const unsigned char* pixels;
  int width;
  HeadroomAxisWeights columns;
  HeadroomAxisWeights rows;
} HeadroomResampledPicture;

/* The grid has a row of blocks for each picture, and they fill slots that follow each other. */
typedef struct HeadroomResampling {
  HeadroomResampledPicture pictures[HEADROOM_MAX_CROPS];
  int rounding;
  HeadroomInput input;
} HeadroomResampling;

/* This makes RGB of YUYV or UYVY, or of NV12 if `is_planar`. The factors have 16 bits of fraction.
 */
typedef struct HeadroomYuvConversion {
  const unsigned char* luma;
  const unsigned char* chroma;
  unsigned char* pixels;
  long long stride;
  int width;
  int height;
  int is_planar;
  int black;
  int luma_factor;
  int red_v;
  int green_u;
  int green_v;
  int blue_u;
} HeadroomYuvConversion;

/* Pixel x, y of a crop is read at `left + x * x_step` and `top + y * y_step` of the picture. */
typedef struct HeadroomCrop {
  const unsigned char* pixels;
  int width;
  int height;
  double left;
  double x_step;
  double top;
  double y_step;
  int outside_level;
  int is_mirrored;
} HeadroomCrop;

/* The grid has a row of blocks for each crop, and the crops fill slots that follow each other. */
typedef struct HeadroomCropping {
  HeadroomCrop crops[HEADROOM_MAX_CROPS];
  HeadroomInput input;
} HeadroomCropping;

/* This makes boxes and scores of one anchor's planes in a grid of Darknet's. Each is written to a
 * column of a table, whose rows are 4 for the box and one for each class. */
typedef struct HeadroomGridActivation {
  HeadroomTable planes;
  int columns;
  int cells;
  int classes;
  float stride;
  float spread;
  float anchor_width;
  float anchor_height;
  float* table;
  int table_width;
} HeadroomGridActivation;

/* The host clears this before a search. */
typedef struct HeadroomSearchState {
  unsigned candidate_count;
  /* This is set if any box has a value above 4. */
  int has_pixel_boxes;
} HeadroomSearchState;

/* A box is its centre and size, or if there are priors, SSD's offsets from its prior. This
 * grid and the next have a row of blocks for each picture. The pictures' buffers follow each other,
 * and their tables are `slot_bytes` apart. */
typedef struct HeadroomCandidateSearch {
  HeadroomTable boxes;
  HeadroomTable priors;
  HeadroomTable scores;
  int entries;
  int classes;
  int is_multi_label;
  float threshold;
  float x_scale;
  float y_scale;
  long long slot_bytes;
  HeadroomSearchState* state;
  /* This has room for every entry, times the classes if each class counts. */
  unsigned long long* keys;
} HeadroomCandidateSearch;

typedef struct HeadroomProposal {
  float x;
  float y;
  float width;
  float height;
  float score;
  int label;
  int entry;
} HeadroomProposal;

/* One block does greedy NMS within each class, and writes the first `room` survivors. */
typedef struct HeadroomSuppression {
  HeadroomCandidateSearch search;
  unsigned most_candidates;
  float max_iou;
  float margin;
  unsigned room;
  HeadroomProposal* scratch;
  /* Each survivor's fields of this table are copied to `found_extras`. */
  HeadroomTable extras;
  int extra_count;
  HeadroomSearchState* found_state;
  HeadroomProposal* found;
  float* found_extras;
} HeadroomSuppression;

typedef struct HeadroomWindow {
  int left;
  int top;
  int width;
  int height;
} HeadroomWindow;

typedef struct HeadroomMask {
  /* The mask can be set in `pixels`, which are made from `cells`. Cells outside `kept` are 0. */
  HeadroomWindow pixels;
  HeadroomWindow cells;
  HeadroomWindow kept;
  int first_plane;
  /* The mask's part of each scratch buffer starts here. */
  unsigned cells_at;
  unsigned bits_at;
  /* These count the pixels above the margin and above its negative, and start at 0. */
  unsigned sure_count;
  unsigned possible_count;
} HeadroomMask;

/* The three kernels for masks run in this order, with a row of blocks for each mask. */
typedef struct HeadroomMaskMixing {
  const HeadroomMask* masks;
  /* An entry is a cell, and a field is a plane. */
  HeadroomTable planes;
  int planes_width;
  const float* weights;
  int weights_each;
  int takes_sigmoid;
  float* cells;
} HeadroomMaskMixing;

typedef struct HeadroomCellTaps {
  int index[4];
  float weight[4];
} HeadroomCellTaps;

typedef struct HeadroomMaskScaling {
  HeadroomMask* masks;
  const float* cells;
  /* The first taps are for the pixel at `left`, `top`. */
  const HeadroomCellTaps* columns;
  const HeadroomCellTaps* rows;
  int left;
  int top;
  float threshold;
  float margin;
  /* A word holds 32 rows of one column. */
  unsigned* bits;
} HeadroomMaskScaling;

typedef struct HeadroomEncodedMask {
  unsigned first_run;
  unsigned run_count;
  unsigned sure_count;
  unsigned possible_count;
} HeadroomEncodedMask;

/* A mask whose runs would end past `room` is counted, and not written. */
typedef struct HeadroomRunEncoding {
  const HeadroomMask* masks;
  const unsigned* bits;
  int picture_width;
  int picture_height;
  unsigned room;
  unsigned* used; /* It starts at 0. */
  unsigned* edges;
  HeadroomEncodedMask* encoded;
  unsigned* runs;
} HeadroomRunEncoding;

/* This finds the first of the greatest planes in each cell. An entry is a cell. */
typedef struct HeadroomWinnerSearch {
  HeadroomTable planes;
  int cells;
  int plane_count;
  unsigned short* winners;
} HeadroomWinnerSearch;

/* This finds the same for each pixel of the enlarged planes, and writes them column by column. */
typedef struct HeadroomPixelLabelling {
  HeadroomWinnerSearch search;
  int planes_width;
  const HeadroomCellTaps* columns;
  const HeadroomCellTaps* rows;
  int width;
  int height;
  unsigned short* labels;
} HeadroomPixelLabelling;

#endif
