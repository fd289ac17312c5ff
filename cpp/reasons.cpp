#include "small_code.hpp"
// It sets the level for all that follows.
#include "reasons.hpp"

namespace emgp::EMGP_ISA {
namespace {

int64_t divisor(int64_t a, int64_t b) { return b == 0 ? a : divisor(b, a % b); }

// Only `b` may be 0 or less.
[[gnu::noinline]] int64_t checked_product(Builder& builder, int64_t a, int64_t b, int64_t c) {
  constexpr int64_t kLargest = int64_t{1} << 40;
  const bool fits = b == 0 || a < kLargest / (b < 0 ? -b : b) / c;
  builder.require(fits, "two clocks have no simple ratio");
  return fits ? a * b * c : 1;
}

}  // namespace

Reasons::Reasons(Builder& builder) noexcept : ledger_(builder.ledger) {
  const Clock own(builder);
  if (!ledger_) return;
  // Frame j belongs to output ceil((j + own lead) * ratio - the outputs' lead).
  const Clock& outputs = ledger_->clock;
  int64_t up = int64_t{outputs.rate[0]} * own.rate[1];
  int64_t down = int64_t{outputs.rate[1]} * own.rate[0];
  const int64_t common = divisor(up, down);
  up /= common, down /= common;
  step_ = checked_product(builder, up, own.lead[1], outputs.lead[1]);
  unit_ = checked_product(builder, down, own.lead[1], outputs.lead[1]);
  first_ = checked_product(builder, up, own.lead[0], outputs.lead[1]) -
           checked_product(builder, down, outputs.lead[0], own.lead[1]);
}

void Reasons::give(Status reason, int first, int stop) const noexcept {
  if (!ledger_ || first >= stop) return;
  for (int k = place(first), last = place(stop - 1); k <= last; ++k) {
    if (ledger_->waiting[k] < reason) ledger_->waiting[k] = reason;
  }
}

int Reasons::place(int frame) const {
  // Both products may wrap in a long stream, but their difference is small.
  const auto ahead = int64_t(uint64_t(frames_ + frame) * uint64_t(step_) + uint64_t(first_) -
                             uint64_t(ledger_->given) * uint64_t(unit_));
  if (ahead <= 0) return 0;
  const int64_t k = (ahead - 1) / unit_ + 1;
  return k < ledger_->last ? int(k) : ledger_->last;
}

}  // namespace emgp::EMGP_ISA
