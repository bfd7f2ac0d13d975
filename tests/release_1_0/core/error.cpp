// Throwing and catching the library's exceptions.
#include <halocline/core/error.hpp>

#include "support/check.hpp"

#include <stdexcept>

namespace hc = halocline;

namespace release {
namespace {

template <class Exception>
void use() {
  const auto fail = [] { throw Exception("the user's text"); };
  CHECK(throws<Exception>(fail) && throws<hc::Error>(fail) && throws<std::runtime_error>(fail));
  CHECK(Exception(std::string("a string")).what() == std::string("a string"));
}

void run() {
  use<hc::Error>();
  use<hc::UsageError>();
  use<hc::SetupError>();
  use<hc::MemoryError>();
  use<hc::CudaError>();
  use<hc::MpiError>();
  use<hc::NcclError>();
  use<hc::TimeoutError>();
}

const Program program("core/error.hpp", run);

}  // namespace
}  // namespace release
