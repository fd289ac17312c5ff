#pragma once

#include "simd.hpp"

namespace emgp::EMGP_ISA {

constexpr int kNoLeader = -1;

// The index of the largest value, the first of equals. A frame with an invalid value has none.
EMGP_INLINE int leader(const float* frame, int width) {
  int best = 0;
  for (int i = 0; i < width; ++i) {
    if (!__builtin_isfinite(frame[i])) return kNoLeader;
    if (frame[i] > frame[best]) best = i;
  }
  return best;
}

}  // namespace emgp::EMGP_ISA
