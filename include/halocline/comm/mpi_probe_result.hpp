// What the MPI probe found.
#pragma once

#include <halocline/core/settings.hpp>

#include <string>

namespace halocline {

/// Whether MPI takes pointers to GPU memory, and how we know. The same on all processes.
struct MpiProbe {
  /// From the transfers alone: the library's claim is wrong in both directions.
  Answer gpu_aware = Answer::unknown;
  /// All findings in one line.
  std::string evidence{};
  /// What the MPI library says of itself.
  Answer vendor_claim = Answer::unknown;
  /// The outcome of the transfers between nodes; unknown on one node.
  Answer between_nodes = Answer::unknown;
};

}  // namespace halocline
