#pragma once

#include "op.hpp"

namespace emgp::EMGP_ISA {

// Earlier frames followed by the new ones, in one piece, for operations that look back.
class History {
 public:
  // Between steps it holds at most `kept` frames.
  History(Builder& builder, Shape in, int kept) noexcept
      : width_(in.width), data_(builder.buffer({in.width, kept + in.frames})) {}

  void reset(int frames, float value = 0) noexcept {
    fill(data_, frames * width_, value);
    count_ = frames;
  }

  void append(Frames in) noexcept {
    copy(in.data, in.count * width_, data_ + count_ * width_);
    count_ += in.count;
  }

  void drop(int frames) noexcept {
    count_ -= frames;
    if (frames > 0) copy(data_ + frames * width_, count_ * width_, data_);
  }

  float* frame(int index) const noexcept { return data_ + index * width_; }
  int count() const noexcept { return count_; }

 private:
  int width_;
  float* data_;
  int count_ = 0;
};

}  // namespace emgp::EMGP_ISA
