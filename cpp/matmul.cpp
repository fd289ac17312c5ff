#include "matmul.hpp"

namespace emgp::EMGP_ISA {
namespace {

// A block of results that stays in registers.
template <int Rows, int Vectors>
void tile(const Matmul& m, const float* x, int column, float* out) {
  vec total[Rows][Vectors];
  EMGP_UNROLL for (int r = 0; r < Rows; ++r) {
    EMGP_UNROLL for (int v = 0; v < Vectors; ++v) total[r][v] = load(m.bias + column + v * kLanes);
  }
  const float* w = m.weights + column;
  const ptrdiff_t outputs = m.outputs, row_step = m.row_step;
  for (int tap = 0; tap < m.taps; ++tap) {
    const float* value = x + tap * m.tap_step;
    _Pragma("GCC unroll 2") for (int i = m.depth; i > 0; --i, ++value, w += outputs) {
      EMGP_UNROLL for (int r = 0; r < Rows; ++r) {
        EMGP_UNROLL for (int v = 0; v < Vectors; ++v) {
          total[r][v] = fma(load(w + v * kLanes), value[r * row_step], total[r][v]);
        }
      }
    }
  }
  const vec floor = splat(m.relu ? 0 : -__builtin_inff());
  EMGP_UNROLL for (int r = 0; r < Rows; ++r) {
    EMGP_UNROLL for (int v = 0; v < Vectors; ++v) {
      store(out + r * outputs + column + v * kLanes, at_least(total[r][v], floor));
    }
  }
}

template <int Rows, int Vectors>
EMGP_INLINE void tile_of(int rows, const Matmul& m, const float* x, int column, float* out) {
  if constexpr (Rows > 1) {
    if (rows < Rows) return tile_of<Rows - 1, Vectors>(rows, m, x, column, out);
  }
  tile<Rows, Vectors>(m, x, column, out);
}

// Shares the rows evenly between tiles, since a short tile waits on its own additions.
template <int Vectors>
void strip(const Matmul& m, const float* x, int rows, int column, float* out) {
  constexpr int kRows = least(kRegisters * 3 / 4 / Vectors, 8);
  for (int tiles = (rows + kRows - 1) / kRows; tiles > 0; --tiles) {
    const int count = rows / tiles;
    tile_of<kRows, Vectors>(count, m, x, column, out);
    x += count * m.row_step;
    out += count * m.outputs;
    rows -= count;
  }
}

}  // namespace

void Matmul::operator()(const float* x, int rows, float* out) const noexcept {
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
