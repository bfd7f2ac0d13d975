// The exceptions that the library throws.
#pragma once

#include <halocline/core/config.hpp>
#include <halocline/detail/core/function_ref.hpp>
#include <halocline/detail/core/shared.hpp>
#include <halocline/detail/core/text.hpp>
#include <halocline/detail/core/vector.hpp>

#include <cstdint>
#include <stdexcept>

namespace halocline {

/// Base of every exception that the library throws.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A call was wrong, or differs from the call that a neighbour made in its place.
class UsageError : public Error {
 public:
  using Error::Error;
};

/// A collective set-up failed. Every rank throws it, with the same text, and may go on afterwards.
class SetupError : public Error {
 public:
  using Error::Error;
};

/// Host or GPU memory ran out.
class MemoryError : public Error {
 public:
  using Error::Error;
};

/// A CUDA call failed.
class CudaError : public Error {
 public:
  using Error::Error;
};

/// An MPI call failed.
class MpiError : public Error {
 public:
  using Error::Error;
};

/// An NCCL call failed.
class NcclError : public Error {
 public:
  using Error::Error;
};

/// The library gave up on another rank. No communication is possible afterwards.
class TimeoutError : public Error {
 public:
  using Error::Error;
};

/// Whether the library has given up on a rank. Work may then be stuck on the GPU for ever, so a destructor
/// should leak what it could only free by waiting.
bool job_has_failed();

namespace detail {

[[noreturn, gnu::noinline]] inline void throw_usage_error(std::initializer_list<Piece> pieces) {
  throw UsageError(join_pieces(pieces));
}

template <class... Pieces>
[[noreturn]] void misuse(const Pieces&... pieces) {
  throw_usage_error({Piece(pieces)...});
}

// No count or size may reach this, which leaves room to add a few without a check.
inline constexpr std::int64_t size_limit = std::int64_t{1} << 60;

// A negative number that was passed as a size_t arrives here as a huge one.
inline std::int64_t checked_count(const char* what, std::uint64_t count) {
  if (count >= size_limit) misuse(what, " is ", count, ", but must be below 2^60: was it negative?");
  return static_cast<std::int64_t>(count);
}

inline std::int64_t checked_product(std::int64_t a, std::int64_t b) {
  std::int64_t product = 0;
  if (__builtin_mul_overflow(a, b, &product)) misuse("the size ", a, " x ", b, " does not fit in 64 bits");
  return product;
}

}  // namespace detail
}  // namespace halocline
