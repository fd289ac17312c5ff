// exp and log from plain arithmetic, so that every chip gives the same bits. Both keep NaN.
#pragma once

#include "simd.hpp"

namespace emgp::EMGP_ISA {

template <int Count>
EMGP_INLINE vec polynomial(vec x, const float (&highest_first)[Count]) {
  vec value = splat(highest_first[0]);
  EMGP_UNROLL for (int i = 1; i < Count; ++i) value = fma(value, x, splat(highest_first[i]));
  return value;
}

// ln 2 in two parts, the first short enough for exact products.
constexpr float kLn2High = 0.693359375f, kLn2Low = -2.12194440e-4f;

// Relative error under 3e-7. The argument is held within +-87.
EMGP_INLINE vec exp(vec x) {
  constexpr float kRound = 12582912;  // adding 1.5 * 2^23 leaves an integer in the low bits
  x = at_most(at_least(x, splat(-87)), splat(87));
  const vec rounded = fma(x, 1.44269504f, splat(kRound)), power = rounded - kRound;
  const vec rest = fma(power, -kLn2Low, fma(power, -kLn2High, x));
  const vec series = polynomial(rest, {1 / 720.f, 1 / 120.f, 1 / 24.f, 1 / 6.f, 0.5f, 1.f, 1.f});
  return series * vec((uvec(rounded) + 127) << 23);
}

// Relative error under 3e-7. An argument below 1e-37 counts as that.
EMGP_INLINE vec log(vec x) {
  constexpr uint32_t kRootHalf = 0x3f3504f3;
  x = at_least(x, splat(1e-37f));
  const uvec shifted = uvec(x) - kRootHalf;
  const vec power = fma(x, 0, to_float(ivec(shifted) >> 23));
  const vec rest = vec((shifted & 0x7fffff) + kRootHalf) - 1;  // from sqrt(1/2) - 1 to sqrt(2) - 1
  const vec fit = polynomial(rest, {0.0851616411f, -0.143377752f, 0.15015322f, -0.165705763f,
                                    0.199516301f, -0.250015345f, 0.33334265f, -0.499999955f});
  return fma(power, kLn2High, fma(power, kLn2Low, fma(rest * rest, fit, rest)));
}

EMGP_INLINE vec sigmoid(vec x) { return 1 / (1 + exp(-x)); }
EMGP_INLINE vec tanh(vec x) { return 2 / (1 + exp(-2 * x)) - 1; }

}  // namespace emgp::EMGP_ISA
