#pragma once

#include "op.hpp"

namespace emgp::EMGP_ISA {

// to[t][c] = in[t][order[c]], for frames of `width` values.
EMGP_INLINE void gather_frames(Frames in, int width, const int32_t* order, float* to) {
  for (int at = 0, end = in.count * width; at < end; at += width) {
    for (int c = 0; c < width; ++c) to[at + c] = in.data[at + order[c]];
  }
}

}  // namespace emgp::EMGP_ISA
