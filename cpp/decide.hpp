#pragma once

namespace emgp {

// The index of the first largest score, or -1 if the scores are invalid.
static inline int decide(const float* scores, int count) {
  float peak = scores[0];
  int best = 0;
  for (int i = 1; i < count; ++i) {
    best += (i - best) * (scores[i] > peak);  // no branch to mispredict
    peak = peak < scores[i] ? scores[i] : peak;
  }
  return peak == peak ? best : -1;
}

}  // namespace emgp
