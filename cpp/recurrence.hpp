// What a GRU and an LSTM share.
#pragma once

#include "elementary.hpp"
#include "matmul.hpp"
#include "op.hpp"

namespace emgp::EMGP_ISA {

// `m` on one row, with the same bits. A single row needs more columns at once than `Matmul` takes,
// both to keep the additions from waiting and to read the weights in order.
template <int Vectors = kLanes == 16 ? 16 : kRegisters * 3 / 4>
void weigh_row(const Matmul& m, const float* x, float* out, int column = 0) {
  for (; vectors_for(m.outputs - column) >= Vectors; column += Vectors * kLanes) {
    vec total[Vectors];
    EMGP_UNROLL for (int v = 0; v < Vectors; ++v) total[v] = load(m.bias + column + v * kLanes);
    const float* w = m.weights + column;
    for (int i = 0; i < m.depth; ++i, w += m.outputs) {
      EMGP_UNROLL for (int v = 0; v < Vectors; ++v) {
        total[v] = fma(load(w + v * kLanes), x[i], total[v]);
      }
    }
    EMGP_UNROLL for (int v = 0; v < Vectors; ++v) store(out + column + v * kLanes, total[v]);
  }
  constexpr int kFewer = Vectors > 4 ? (Vectors - 1) / 4 * 4 : Vectors - 1;
  if constexpr (kFewer > 0) {
    if (column < m.outputs) weigh_row<kFewer>(m, x, out, column);
  }
}

// A recurrent layer from a zero state. An invalid frame passes through, and leaves the state as it
// was. Each of the `Gates` has `size` columns of the weights. `Cell::update` takes the gates' sums
// over the input and over the last output, and writes the next output.
template <class Cell, int Gates>
class Recurrence : public Op {
 public:
  struct Weights {
    const float *of_input, *input_bias, *of_output, *output_bias;
  };

  Recurrence(Builder& builder, Shape in, int size) noexcept
      : size_(size),
        last_(builder.buffer({size, 1})),
        width_(in.width),
        driven_(builder.scratch<float>(Gates * size * least(in.frames, kBatch))),
        recalled_(builder.scratch<float>(Gates * size)),
        result_(builder.buffer({size, in.frames})) {
    out = {size, in.frames};
  }

  void reset() noexcept override { fill(last_, size_, 0.0f); }

  Frames step(Frames in) noexcept final {
    const int gates = Gates * size_;
    const Matmul drive{weights_.of_input, weights_.input_bias, gates, width_, width_};
    const Matmul recall{weights_.of_output, weights_.output_bias, gates, size_, size_};
    const float* last = last_;
    for (int first = 0; first < in.count; first += kBatch) {
      const int count = least(kBatch, in.count - first);
      const float* x = in.data + first * width_;
      count == 1 ? weigh_row(drive, x, driven_) : drive(x, count, driven_);
      const bool all_valid = all_finite(driven_, count * gates);
      for (int t = 0; t < count; ++t) {
        float* next = result_ + (first + t) * size_;
        if (all_valid || all_finite(driven_ + t * gates, gates)) {
          weigh_row(recall, last, recalled_);
          static_cast<Cell*>(this)->update(driven_ + t * gates, recalled_, last, next);
          last = next;
        } else {
          fill(next, size_, kInvalid);
        }
      }
    }
    copy(last, size_, last_);
    return {result_, in.count};
  }

 protected:
  int size_;
  float* last_;
  Weights weights_{};

 private:
  static constexpr int kBatch = 12;  // frames whose inputs are weighed together

  int width_;
  float *driven_, *recalled_, *result_;
};

}  // namespace emgp::EMGP_ISA
