#include "boundaries.hpp"

#include <algorithm>
#include <cmath>
#include <memory>

#include "bindings.hpp"

namespace emgp {
namespace {

int32_t checked_length(const Packed<double>& positions) {
  if (positions.ndim() != 1 || positions.size() > 1 << 28) {
    throw py::value_error("Boundaries must be a 1-D array of at most 2^28 positions.");
  }
  const double *first = positions.data(), *last = first + positions.size();
  const auto finite = [](double position) { return std::isfinite(position); };
  if (!std::is_sorted(first, last) || !std::all_of(first, last, finite)) {
    throw py::value_error("Boundary positions must be finite and sorted.");
  }
  return int32_t(positions.size());
}

py::array match_boundaries(const Packed<double>& reference, const Packed<double>& predicted,
                           double tolerance) {
  using Matcher = BoundaryMatcher<double>;
  const int32_t references = checked_length(reference), predictions = checked_length(predicted);
  if (!(tolerance >= 0)) throw py::value_error("The tolerance must be zero or more.");
  const std::unique_ptr<int32_t[]> partner(
      new int32_t[references + Matcher::scratch_size(references, predictions)]);
  {
    const py::gil_scoped_release unlocked;
    Matcher(reference.data(), references, predicted.data(), predictions, tolerance,
            &partner[references])
        .match(partner.get());
  }
  const py::ssize_t count = references - std::count(&partner[0], &partner[references], -1);
  py::array_t<int64_t> pairs({count, py::ssize_t{2}});
  int64_t* pair = pairs.mutable_data();
  for (int32_t r = 0; r < references; ++r) {
    if (partner[r] >= 0) *pair++ = r, *pair++ = partner[r];
  }
  return pairs;
}

}  // namespace

void bind_boundaries(py::module_& module) { module.def("match_boundaries", match_boundaries); }

}  // namespace emgp
