// Conjugate gradients, preconditioned by a cycle of multigrid. An iteration never waits for the host.
#pragma once

#include <halocline/grid/field.hpp>

#include <memory>

#include "jacobi/problem.hpp"

namespace jacobi {

/// Every function that does work is collective, and returns when that is done.
template <class T>
class ConjugateGradients {
 public:
  /// 2-norms over the unknowns.
  struct Norms {
    double residual;  ///< the one that the method carries along
    double change;
  };

  /// Improves `u` in place. `source` is f over the diagonal, or null for zero. Both must outlive this.
  ConjugateGradients(const Problem& problem, const hc::Grid<2>& grid, const hc::Streams& streams,
                     hc::Field<T, 2>& u, const hc::Field<T, 2>* source, bool may_capture);
  ~ConjugateGradients();

  /// Starts afresh from `u`, whose ghosts must be filled, and returns the norm of its residual.
  double restart();
  Norms iterate();
  /// The largest magnitude in a cycle's answer to `residual`. It overwrites the residual that iterate()
  /// carries along, so restart() has to follow.
  double largest_correction(const hc::Field<T, 2>& residual);
  [[nodiscard]] bool uses_graph() const;

 private:
  class Method;
  std::unique_ptr<Method> method_;
};

}  // namespace jacobi
