// Starts threads through one instance of the constructor of std::thread, for the reason that vector.hpp
// gives.
#pragma once

#include <halocline/detail/core/shared.hpp>

#include <thread>

namespace halocline::detail {

template <class Work>
std::thread start_thread(Work work) {
  void (*const run)(const std::shared_ptr<void>&) = [](const auto& own) {
    (*static_cast<Work*>(own.get()))();
  };
  return std::thread(run, std::shared_ptr<void>(shared<Work>(std::move(work))));
}

}  // namespace halocline::detail
