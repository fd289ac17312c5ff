// Greedy one-to-one matching of two sorted lists of positions.
//
// The rule takes pairs in order of distance, then reference index, then predicted index. A pair
// that both members prefer to all others is taken whatever else happens, so following each
// position to its favourite until two agree gives the same matching without listing any pairs.
#pragma once

#include <stddef.h>
#include <stdint.h>

namespace emgp {

template <class Position>
class BoundaryMatcher {
 public:
  static constexpr size_t scratch_size(size_t references, size_t predictions) {
    return 4 * (references + predictions) + 4;
  }

  BoundaryMatcher(const Position* reference, int32_t references, const Position* predicted,
                  int32_t predictions, Position tolerance, int32_t* scratch) noexcept
      : sides_{{reference, references, scratch},
               {predicted, predictions, scratch + 3 * references + 2}},
        chain_(scratch + 3 * (references + predictions) + 4),
        tolerance_(tolerance) {
    int32_t r = 0, p = 0;
    while (r < references && p < predictions) {
      const bool earlier = reference[r] <= predicted[p];
      sides_[0].split[r] = p, sides_[1].split[p] = r;
      r += earlier, p += !earlier;
    }
    for (; r < references; ++r) sides_[0].split[r] = predictions;
    for (; p < predictions; ++p) sides_[1].split[p] = references;
  }

  // Writes for each reference the index of its prediction, or -1.
  void match(int32_t* partner) noexcept {
    for (int32_t r = 0; r < sides_[0].count; ++r) partner[r] = -1;
    for (int32_t r = 0; r < sides_[0].count; ++r) {
      if (partner[r] >= 0) continue;
      chain_[0] = r;  // references and predictions alternate in the chain
      for (int32_t top = 0; top >= 0;) {
        const int side = top % 2;
        const int32_t best = favourite(sides_[side], chain_[top], sides_[1 - side]);
        if (best < 0) {
          --top;
        } else if (top > 0 && best == chain_[top - 1]) {
          const int32_t reference = chain_[top - side], prediction = chain_[top - 1 + side];
          partner[reference] = prediction;
          sides_[0].take(reference);
          sides_[1].take(prediction);
          top -= 2;
        } else {
          chain_[++top] = best;
        }
      }
    }
  }

 private:
  struct Side {
    Side(const Position* positions, int32_t size, int32_t* memory) noexcept
        : at(positions), count(size), split(memory), up(split + size), down(up + size + 1) {
      for (int32_t i = 0; i <= count; ++i) up[i] = down[i] = i;
    }

    void take(int32_t i) noexcept { up[i] = i + 1, down[i + 1] = i; }
    int32_t free_from(int32_t i) noexcept { return follow(up, i); }
    int32_t free_before(int32_t i) noexcept { return follow(down, i) - 1; }

    // The first free index at the same position as the free index i.
    int32_t first_equal(int32_t i) noexcept {
      if (i == 0 || at[i - 1] != at[i]) return i;
      int32_t low = 0;
      for (int32_t high = i; low < high;) {
        const int32_t middle = low + (high - low) / 2;
        at[middle] < at[i] ? low = middle + 1 : high = middle;
      }
      return free_from(low);
    }

    static int32_t follow(int32_t* link, int32_t i) noexcept {
      while (link[i] != i) i = link[i] = link[link[i]];
      return i;
    }

    const Position* at;
    int32_t count;
    int32_t* split;      // where each position would go in the other list
    int32_t *up, *down;  // links that skip the indices already taken
  };

  int32_t favourite(Side& own, int32_t i, Side& other) const noexcept {
    const int32_t before = other.free_before(own.split[i]), after = other.free_from(own.split[i]);
    const bool right = after < other.count && other.at[after] - own.at[i] <= tolerance_;
    const Position reach = right ? other.at[after] - own.at[i] : tolerance_;
    if (before >= 0 && own.at[i] - other.at[before] <= reach) return other.first_equal(before);
    return right ? after : -1;
  }

  Side sides_[2];
  int32_t* chain_;
  Position tolerance_;
};

}  // namespace emgp
