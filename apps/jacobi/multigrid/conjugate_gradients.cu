#include "jacobi/multigrid/conjugate_gradients.hpp"

#include <optional>

#include "common/cuda_calls.hpp"
#include "jacobi/multigrid/cycle.hpp"

namespace jacobi {
namespace gradients {

// The numbers that each rank keeps on its device. r is the residual, z the cycle's answer to it, p the
// direction, and q = A p.
enum Scalar : std::uint8_t { r_r, p_p, r_z, p_q, last_r_z, alpha, beta, largest, scalar_count };

// Without a residual there is no step.
HALOCLINE_HOST_DEVICE inline double quotient(double a, double b) { return b > 0 ? a / b : 0; }

struct FindBeta {
  double* scalars;
  HALOCLINE_HOST_DEVICE void operator()(std::int64_t) const {
    scalars[beta] = quotient(scalars[r_z], scalars[last_r_z]);
    scalars[last_r_z] = scalars[r_z];
  }
};

struct FindAlpha {
  double* scalars;
  HALOCLINE_HOST_DEVICE void operator()(std::int64_t) const {
    scalars[alpha] = quotient(scalars[r_z], scalars[p_q]);
  }
};

// A cell's value as it is, and that times v.
template <class T>
struct Dot {
  hc::View<const T, 2> v;

  HALOCLINE_HOST_DEVICE hc::Values<T, double> operator()(std::int64_t y, std::int64_t x, T old) const {
    return {old, static_cast<double>(old) * v(y, x)};
  }
};

// z + beta p, and its square.
template <class T>
struct NextDirection {
  hc::View<const T, 2> z;
  const double* scalars;

  HALOCLINE_HOST_DEVICE hc::Values<T, double> operator()(std::int64_t y, std::int64_t x, T p) const {
    const double next = z(y, x) + scalars[beta] * p;
    return {static_cast<T>(next), next * next};
  }
};

// r - alpha q, and its square.
template <class T>
struct NextResidual {
  hc::View<const T, 2> q;
  const double* scalars;

  HALOCLINE_HOST_DEVICE hc::Values<T, double> operator()(std::int64_t y, std::int64_t x, T r) const {
    const double next = r - scalars[alpha] * q(y, x);
    return {static_cast<T>(next), next * next};
  }
};

// A p, and p times that.
template <class T>
struct Apply {
  Stencil<T> a;
  hc::View<const T, 2> p;

  HALOCLINE_HOST_DEVICE hc::Values<T, double> operator()(std::int64_t y, std::int64_t x) const {
    const T q = a.unknowns.contains({y, x}) ? a(p, y, x) : 0;
    return {q, static_cast<double>(q) * p(y, x)};
  }
};

// The residual, in double precision, and its square.
template <class T>
struct Residual {
  Stencil<double> a;
  hc::View<const T, 2> u;
  hc::View<const T, 2> source;

  HALOCLINE_HOST_DEVICE hc::Values<T, double> operator()(std::int64_t y, std::int64_t x) const {
    const double r = a.unknowns.contains({y, x}) ? (source.data() ? source(y, x) : 0) - a(u, y, x) : 0;
    return {static_cast<T>(r), r * r};
  }
};

// The unknowns of u, and their magnitudes.
template <class T>
struct Magnitude {
  hc::Box<2> unknowns;
  hc::View<const T, 2> u;

  HALOCLINE_HOST_DEVICE hc::Values<T, double> operator()(std::int64_t y, std::int64_t x) const {
    const T value = unknowns.contains({y, x}) ? u(y, x) : 0;
    return {value, fabs(static_cast<double>(value))};
  }
};

template <class T>
struct Advance {
  hc::View<T, 2> u;
  hc::View<const T, 2> p;
  const double* scalars;

  HALOCLINE_HOST_DEVICE void operator()(std::int64_t y, std::int64_t x) const {
    u(y, x) = static_cast<T>(u(y, x) + scalars[alpha] * p(y, x));
  }
};

}  // namespace gradients

using namespace gradients;

template <class T>
class ConjugateGradients<T>::Method {
 public:
  Method(const Problem& problem, const hc::Grid<2>& grid, const hc::Streams& streams, hc::Field<T, 2>& u,
         const hc::Field<T, 2>* source, bool may_capture)
      : comm_(grid.comm()),
        streams_(streams),
        u_(u),
        source_(source),
        cycle_(problem, grid, streams),
        level_(cycle_.finest()),
        p_(level_.grid),
        scalars_(for_each_rank(
            comm_, [&](int local) { return hc::Buffer<double>(comm_.device(local), scalar_count); })),
        on_host_(comm_.device(0), scalar_count),
        sum_one_(comm_, 1, hc::Op::sum, {.name = "dot product"}),
        sum_two_(comm_, 2, hc::Op::sum, {.name = "norms"}),
        max_one_(comm_, 1, hc::Op::max, {.name = "error"}) {
    if (may_capture && cycle_.capturable() && sum_one_.info().capturable && sum_two_.info().capturable)
      graph_ = hc::Graph::capture(comm_.device(0), streams_[0], [&] { queue_iteration(); });
  }

  double restart() {
    for (int local = 0; local < comm_.local_size(); ++local)
      common::set_to_zero(comm_.device(local), streams_[local], scalars_[local].span());
    update(level_.b, r_r, [&](int local) {
      return Residual<T>{level_.template stencil<double>(local), u_.view(local),
                         source_ ? source_->view(local) : hc::View<const T, 2>()};
    });
    sum_one_.run(streams_, from<const double>(r_r), from<double>(r_r));
    return fetch().residual;
  }

  Norms iterate() {
    graph_ ? graph_->launch(streams_[0]) : queue_iteration();
    return fetch();
  }

  double largest_correction(const hc::Field<T, 2>& residual) {
    const auto take = [&](hc::Field<T, 2>& to, const hc::Field<T, 2>& values) {
      update(
          to, largest, [&](int local) { return Magnitude<T>{level_.unknowns(local), values.view(local)}; },
          hc::Op::max);
    };
    take(level_.b, residual);
    cycle_.queue();
    take(level_.spare, level_.x);
    max_one_.run(streams_, from<const double>(largest), from<double>(largest));
    fetch();
    return on_host_.data()[largest];
  }

  [[nodiscard]] bool uses_graph() const { return graph_.has_value(); }

 private:
  template <class Number>
  hc::PerRank<hc::Span<Number>> from(Scalar first, std::size_t count = 1) {
    return for_each_rank(comm_,
                         [&](int local) { return hc::Span<Number>(scalars_[local].data() + first, count); });
  }

  // Sets `field` and its ghosts, and reduces the function's second value over this rank's cells.
  template <class Make>
  void update(hc::Field<T, 2>& field, Scalar result, Make make, hc::Op op = hc::Op::sum) {
    level_.halo.update(streams_, field, for_each_rank(comm_, make),
                       hc::Reduction<double>{op, from<double>(result)});
  }

  // Completes the sum `needed` over the ranks, and computes from it.
  template <class Find>
  void find(Scalar needed) {
    sum_one_.run(streams_, from<const double>(needed), from<double>(needed));
    for (int local = 0; local < comm_.local_size(); ++local)
      hc::for_each(comm_.device(local), streams_[local], 1, Find{scalars_[local].data()});
  }

  void queue_iteration() {
    hc::Field<T, 2>& r = level_.b;
    hc::Field<T, 2>& z = level_.x;
    hc::Field<T, 2>& q = level_.spare;
    cycle_.queue();
    update(z, r_z, [&](int local) { return Dot<T>{r.view(local)}; });
    find<FindBeta>(r_z);
    update(p_, p_p, [&](int local) { return NextDirection<T>{z.view(local), scalars_[local].data()}; });
    update(q, p_q, [&](int local) { return Apply<T>{level_.stencil(local), p_.view(local)}; });
    find<FindAlpha>(p_q);
    update(r, r_r, [&](int local) { return NextResidual<T>{q.view(local), scalars_[local].data()}; });
    for (int local = 0; local < comm_.local_size(); ++local) {
      hc::for_each(comm_.device(local), streams_[local],
                   hc::intersect(level_.unknowns(local), level_.grid.local_box(local)),
                   Advance<T>{u_.view(local), p_.view(local), scalars_[local].data()});
    }
    sum_two_.run(streams_, from<const double>(r_r, 2), from<double>(r_r, 2));
  }

  Norms fetch() {
    hc::copy(comm_.device(0), streams_[0], scalars_[0], on_host_);
    comm_.synchronize(streams_);
    const double* const all = on_host_.data();
    return {std::sqrt(all[r_r]), std::abs(all[alpha]) * std::sqrt(all[p_p])};
  }

  hc::Communicator comm_;
  hc::Streams streams_;
  hc::Field<T, 2>& u_;
  const hc::Field<T, 2>* source_;
  Cycle<T> cycle_;
  Level<T>& level_;
  hc::Field<T, 2> p_;
  std::vector<hc::Buffer<double>> scalars_;
  hc::PinnedBuffer<double> on_host_;
  hc::AllReduce<double> sum_one_;
  hc::AllReduce<double> sum_two_;
  hc::AllReduce<double> max_one_;
  std::optional<hc::Graph> graph_;
};

template <class T>
ConjugateGradients<T>::ConjugateGradients(const Problem& problem, const hc::Grid<2>& grid,
                                          const hc::Streams& streams, hc::Field<T, 2>& u,
                                          const hc::Field<T, 2>* source, bool may_capture)
    : method_(std::make_unique<Method>(problem, grid, streams, u, source, may_capture)) {}

template <class T>
ConjugateGradients<T>::~ConjugateGradients() = default;

template <class T>
double ConjugateGradients<T>::restart() {
  return method_->restart();
}

template <class T>
auto ConjugateGradients<T>::iterate() -> Norms {
  return method_->iterate();
}

template <class T>
double ConjugateGradients<T>::largest_correction(const hc::Field<T, 2>& residual) {
  return method_->largest_correction(residual);
}

template <class T>
bool ConjugateGradients<T>::uses_graph() const {
  return method_->uses_graph();
}

template class ConjugateGradients<float>;
template class ConjugateGradients<double>;

}  // namespace jacobi
