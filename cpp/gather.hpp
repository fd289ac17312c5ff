#pragma once

#include "op.hpp"

namespace emgp::EMGP_ISA {

// Lane i is i * step.
EMGP_INLINE ivec strided(int step) {
  ivec index;
  EMGP_UNROLL for (int i = 0; i < kLanes; ++i) index[i] = i * step;
  return index;
}

// The first `count` of these, and zero in the other lanes.
EMGP_INLINE ivec load_indices(const int32_t* from, int count) {
  ivec index;
  __builtin_memcpy(&index, __builtin_assume_aligned(from, 4), sizeof index);
  return index & first_lanes(count);
}

// gather() with the same indices from many rows. It reads up to a vector past the lowest.
class Picker {
 public:
  // Of the first `count` lanes. The others give any value.
  EMGP_INLINE Picker(const int32_t* indices, int count) : index_(load_indices(indices, count)) {
    if (!kShuffles) return;
    lowest_ = indices[0];
    for (int i = 1; i < least(count, kLanes); ++i) lowest_ = least(lowest_, indices[i]);
    close_ = !any(index_ - lowest_ >= kLanes);
  }

  EMGP_INLINE vec operator()(const float* row) const {
    if (kShuffles && close_)
      return permuted(load(row + lowest_), (index_ - lowest_) & (kLanes - 1));
    return gather(row, index_);
  }

 private:
  static constexpr bool kShuffles = kLanes >= 8;  // x86, where that is far quicker

  ivec index_;
  int lowest_ = 0;
  bool close_ = false;  // they lie within one vector
};

}  // namespace emgp::EMGP_ISA
