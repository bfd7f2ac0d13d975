// The pass on the CPU: the same pipeline as on the GPU, with whole rows that stay in the cache.
#include <algorithm>
#include <vector>

#include "jacobi/kernels/pass.hpp"

namespace jacobi {
namespace {

// Keeps the rows of all stages within a few hundred KiB.
constexpr int strip_width = 2048;

template <class T>
double squared_change(const T* before, const T* after, int x0, int x1) {
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (int x = x0; x < x1; ++x) {
    const double change = after[x] - before[x];
    sum += change * change;
  }
  return sum;
}

template <class T, bool poisson>
class Strip {
 public:
  Strip(const Pass<T>& pass, const Rect& cells)
      : pass_(pass),
        cells_(cells),
        width_(cells.x1 - cells.x0 + 2 * pass.iterations),
        rows_(static_cast<std::size_t>(3 * (pass.iterations - 1)) * width_) {}

  void run() {
    const int depth = pass_.iterations;
    for (int front = cells_.y0 - depth + 1; front < cells_.y1 + depth - 1; ++front) {
      for (int stage = 0; stage < depth; ++stage) {
        const int margin = depth - 1 - stage;
        const Rect needed{
            std::max(cells_.y0 - margin, pass_.stored.y0), std::min(cells_.y1 + margin, pass_.stored.y1),
            std::max(cells_.x0 - margin, pass_.stored.x0), std::min(cells_.x1 + margin, pass_.stored.x1)};
        if (needed.has_row(front - stage)) iterate(stage, front - stage, needed.x0, needed.x1);
      }
    }
  }

 private:
  // Both return the address of the strip's first column.
  T* output(int stage, int y) {
    if (stage == pass_.iterations - 1) return pass_.to + pass_.row(y) + cells_.x0;
    const std::ptrdiff_t slot = 3 * stage + (y - cells_.y0 + pass_.iterations) % 3;
    return rows_.data() + slot * width_ + pass_.iterations;
  }
  const T* input(int stage, int y) {
    return stage == 0 ? pass_.from + pass_.row(y) + cells_.x0 : output(stage - 1, y);
  }

  void iterate(int stage, int y, int x0, int x1) {
    const int shift = cells_.x0;
    const T* const here = input(stage, y);
    T* const next = output(stage, y);
    const int begin = pass_.moving.has_row(y) ? std::clamp(pass_.moving.x0, x0, x1) - shift : x1 - shift;
    const int end = std::clamp(pass_.moving.x1 - shift, begin, x1 - shift);
    std::copy(here + (x0 - shift), here + begin, next + (x0 - shift));
    std::copy(here + end, here + (x1 - shift), next + end);
    if (begin == end) return;

    const T* const above = input(stage, y - 1);
    const T* const below = input(stage, y + 1);
    const T* const source = poisson ? pass_.source + pass_.row(y) + shift : here;
    const Pass<T> constants = pass_;
#pragma omp simd
    for (int x = begin; x < end; ++x) {
      next[x] = relax<poisson>(constants, here[x - 1], here[x + 1], above[x], below[x], source[x]);
    }
    if (cells_.has_row(y) && pass_.owned.has_row(y)) {
      pass_.sums[stage] += squared_change(here, next, std::max(cells_.x0, pass_.owned.x0) - shift,
                                          std::min(cells_.x1, pass_.owned.x1) - shift);
    }
  }

  const Pass<T>& pass_;
  Rect cells_;
  int width_;
  std::vector<T> rows_;
};

}  // namespace

template <class T>
void run_pass_on_cpu(const Pass<T>& pass, std::span<const hc::Box<2>> regions) {
  for (const hc::Box<2>& region : regions) {
    if (region.empty()) continue;
    const Rect all = Rect::of(region);
    for (int x = all.x0; x < all.x1; x += strip_width) {
      const Rect cells{all.y0, all.y1, x, std::min(x + strip_width, all.x1)};
      if (pass.source != nullptr) {
        Strip<T, true>(pass, cells).run();
      } else {
        Strip<T, false>(pass, cells).run();
      }
    }
  }
}

template void run_pass_on_cpu(const Pass<float>&, std::span<const hc::Box<2>>);
template void run_pass_on_cpu(const Pass<double>&, std::span<const hc::Box<2>>);

}  // namespace jacobi
