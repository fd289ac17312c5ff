#include "matmul.hpp"

namespace emgp::EMGP_ISA {
namespace {

// Adds `depth` products to each of a block of results. `outputs` is the stride of the weights.
template <int Rows, int Vectors>
EMGP_INLINE void accumulate(vec (&total)[Rows][Vectors], const float* x, ptrdiff_t row_step,
                            const float*& w, ptrdiff_t outputs, int depth) {
  const auto add = [&](auto value_of_row) __attribute__((always_inline)) {
    // With few registers, one vector of weights is held at a time; else one row's scalar.
    constexpr bool kFew = kRegisters == 8;
    EMGP_UNROLL for (int i = 0; i < Rows * Vectors; ++i) {
      const int r = kFew ? i % Rows : i / Vectors, v = kFew ? i / Rows : i % Vectors;
      total[r][v] = fma(load(w + v * kLanes), value_of_row(r), total[r][v]);
    }
    w += outputs;
  };
#if defined(__ARM_FEATURE_MVE)
  // Helium multiplies by scalars from the integer registers, and those load two at a time.
  if constexpr (Rows <= 3) {
    const float* row[Rows];
    EMGP_UNROLL for (int r = 0; r < Rows; ++r) row[r] = x + r * row_step;
    asm volatile("" ::: "memory");
    _Pragma("GCC unroll 1") for (const float* end = x + (depth & ~15); row[0] != end;) {
      EMGP_UNROLL for (int pair = 0; pair < 8; ++pair) {
        float first[Rows], second[Rows];
        EMGP_UNROLL for (int r = 0; r < Rows; ++r) {
          asm volatile("ldrd %0, %1, [%2], #8" : "=&r"(first[r]), "=&r"(second[r]), "+r"(row[r]));
        }
        add([&](int r) { return first[r]; });
        add([&](int r) { return second[r]; });
      }
    }
    x = row[0], depth &= 15;
  }
#endif
  _Pragma("GCC unroll 2") for (; depth > 0; --depth, ++x) {
    add([&](int r) { return x[r * row_step]; });
  }
}

// Some columns of `count` blocks of rows, each block in registers. `Outputs` is m.outputs where
// the row is one run and a constant saves instructions, and else 0.
template <int Rows, int Vectors, int Outputs>
__attribute__((noinline)) void tiles(const Matmul& shape, const float* x, int count, int column,
                                     float* out) {
  const Matmul m = shape;  // a copy, which the stores cannot change
  const ptrdiff_t outputs = Outputs ? Outputs : m.outputs;
  const float *bias = m.bias + column, *weights = m.weights + column;
  for (out += column; count > 0; --count, x += Rows * m.row_step, out += Rows * outputs) {
    vec total[Rows][Vectors];
    EMGP_UNROLL for (int r = 0; r < Rows; ++r) {
      EMGP_UNROLL for (int v = 0; v < Vectors; ++v) total[r][v] = load(bias + v * kLanes);
    }
    const float* w = weights;
    for (int tap = 0; tap < (Outputs ? 1 : m.taps); ++tap) {
      accumulate(total, x + tap * m.tap_step, m.row_step, w, outputs, m.depth);
    }
    EMGP_UNROLL for (int r = 0; r < Rows; ++r) {
      EMGP_UNROLL for (int v = 0; v < Vectors; ++v) {
        store(out + r * outputs + v * kLanes, m.relu ? at_least(total[r][v], vec{}) : total[r][v]);
      }
    }
  }
}

template <int Rows, int Vectors>
EMGP_INLINE void tiles_of(int rows, const Matmul& m, const float* x, int count, int column,
                          float* out) {
  if constexpr (Rows > 1) {
    if (rows < Rows) return tiles_of<Rows - 1, Vectors>(rows, m, x, count, column, out);
  }
  if constexpr (kRegisters == 8 && Vectors == 2) {
    if (m.taps == 1 && m.outputs == 16) return tiles<Rows, Vectors, 16>(m, x, count, column, out);
    if (m.taps == 1 && m.outputs == 32) return tiles<Rows, Vectors, 32>(m, x, count, column, out);
  }
  tiles<Rows, Vectors, 0>(m, x, count, column, out);
}

// Shares the rows evenly between tiles, since a short tile waits on its own additions.
template <int Vectors>
void strip(const Matmul& m, const float* x, int rows, int column, float* out) {
  constexpr int kRows = least(kRegisters * 3 / 4 / Vectors, 8);
  const int count = (rows + kRows - 1) / kRows, low = rows / count, tall = rows % count;
  tiles_of<kRows, Vectors>(low, m, x, count - tall, column, out);
  if (tall == 0) return;
  const int done = low * (count - tall);
  tiles_of<kRows, Vectors>(low + 1, m, x + done * m.row_step, tall, column, out + done * m.outputs);
}

}  // namespace

void Matmul::operator()(const float* x, int rows, float* out) const noexcept {
  if (rows == 0) return;
  // Last columns first: they may spill into the next row.
  for (int left = vectors_for(outputs); left > 0;) {
    if (left >= 4 && rows * 4 <= kRegisters * 3 / 4) {
      strip<4>(*this, x, rows, (left -= 4) * kLanes, out);
    } else if (left >= 2) {
      strip<2>(*this, x, rows, (left -= 2) * kLanes, out);
    } else {
      strip<1>(*this, x, rows, (left -= 1) * kLanes, out);
    }
  }
}

}  // namespace emgp::EMGP_ISA
