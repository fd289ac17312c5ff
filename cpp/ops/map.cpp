#include "elementary.hpp"
#include "op.hpp"

namespace emgp::EMGP_ISA {
namespace {

// One function applied to every value.
//
// Arguments: int function (0 to 7: relu abs square sqrt log sigmoid tanh exp).
class Map final : public Op {
 public:
  Map(Builder& builder, Shape in) noexcept
      : function_(Function(builder.integer(kRelu, kExp))), result_(builder.result(in)) {
    out = in;
  }

  void reset() noexcept override {}

  Frames step(Frames in) noexcept override {
    switch (function_) {
      case kRelu:
        return apply(in, [](vec x) { return at_least(x, vec{}); });
      case kAbs:
        return apply(in, [](vec x) { return abs(x); });
      case kSquare:
        return apply(in, [](vec x) { return x * x; });
      case kSqrt:
        return apply(in, [](vec x) { return sqrt(x); });
      case kLog:
        return apply(in, [](vec x) { return log(x); });
      case kSigmoid:
        return apply(in, [](vec x) { return sigmoid(x); });
      case kExp:
        return apply(in, [](vec x) { return exp(x); });
      default:
        return apply(in, [](vec x) { return tanh(x); });
    }
  }

 private:
  template <class F>
  Frames apply(Frames in, F function) const {
    float* result = result_;
    for (int i = 0, end = in.count * out.width; i < end; i += kLanes) {
      store(result + i, function(load(in.data + i)));
    }
    return {result, in.count};
  }

  enum Function { kRelu, kAbs, kSquare, kSqrt, kLog, kSigmoid, kTanh, kExp } function_;
  float* result_;
};

}  // namespace

EMGP_OP(map, Map)

}  // namespace emgp::EMGP_ISA
