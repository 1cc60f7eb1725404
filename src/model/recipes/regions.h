// Pooling regions of a feature map into small grids, as two-stage detectors do. How many cells a bin takes depends on
// the data, so plain code computes these.
#pragma once

#include "model/nodes.h"

namespace weft::model {

// Both take floats [batch, height, width, channels], boxes [count, 4] as x1, y1, x2, y2, and the image of each box as
// integers [count]. They give [count, rows, columns, channels].
struct RegionGrid {
  int64_t rows, columns;
  float scale;  // From the boxes' units to pixels.
};

struct RegionSampling {
  int64_t per_side = 0;    // Of a bin. 0 means about one for each pixel.
  bool half_pixel = true;  // Otherwise corners are at pixels' centres, and a box is at least one pixel a side.
  bool takes_max = false;  // Of the weighted corners of all samples, as ONNX defines it. Otherwise the samples' mean.
};

// RoI align: bins are sampled bilinearly.
Value align_regions(Value image, Value boxes, Value images, const RegionGrid& grid, const RegionSampling& sampling);

// RoI pooling: boxes are rounded to whole pixels, and an empty bin gives 0.
Value max_pool_regions(Value image, Value boxes, Value images, const RegionGrid& grid);

}  // namespace weft::model
