// Each transport's state for one communicator.
#pragma once

#include <halocline/detail/transport/channel.hpp>
#include <halocline/detail/transport/table.hpp>

namespace halocline::detail {

// Owns whatever a transport must start once for a communicator.
class Backend : Immovable {
 public:
  explicit Backend(Context& context) : context_(context) {}
  virtual ~Backend() = default;

  // Why the transport cannot run, the same on all ranks; empty if it can. The first call may be collective.
  // Without `inside_nodes` it is to carry nothing between GPUs of one node.
  virtual std::string why_not(bool /*inside_nodes*/) { return {}; }
  // The same for a transport that can run, but would be slow here and is therefore taken only by name.
  virtual std::string why_not_unasked() { return {}; }

  // For one direction of one plan, once why_not() has found nothing. It must not communicate. A transport
  // that runs a `collective` by its own means is given no work.
  virtual std::unique_ptr<Channel> make_channel(const PlanResources& plan,
                                                const std::optional<Collective>& collective) = 0;

 protected:
  Context& context_;
};

// The same on all ranks, and empty if they can.
inline std::string why_kernels_cannot_wait(const Context& context) {
  if (context.time_sliced.empty()) return {};
  return context.time_sliced +
         ", so a waiting kernel would cost a time slice (start nvidia-cuda-mps-control -d)";
}

// For TransportEntry::make.
template <class Kind>
std::unique_ptr<Backend> make_backend(Context& context) {
  return std::unique_ptr<Backend>(new Kind(context));
}

class Backends {
 public:
  // Collective.
  explicit Backends(Context& context) : context_(context) {
    for (const TransportEntry& entry : transport_table()) all_.push_back(entry.make(context));
  }

  [[nodiscard]] Backend& of(const TransportEntry& entry) const {
    return *all_[static_cast<std::size_t>(&entry - transport_table().data())];
  }

  // Collective.
  [[nodiscard]] std::string why_not(const TransportEntry& entry, bool inside_nodes) const {
    if (context_.settings.is_disabled(entry.id)) return "HALOCLINE_DISABLE names it";
    if (entry.reach != Reach::all && context_.gpu_ranks() == 0) return "no rank has a GPU";
    if (entry.thread_level != 0) {
      int provided = 0;
      HALOCLINE_MPI(MPI_Query_thread(&provided));
      std::string reason;
      if (provided < entry.thread_level) {
        reason =
            cat("it needs ", thread_level_name(entry.thread_level), ", and rank ", context_.rank(0), " has ",
                thread_level_name(provided),
                " (ask MPI_Init_thread for it, or set HALOCLINE_THREAD_MULTIPLE=1 if a Runtime starts MPI; "
                "Open MPI's UCX must then have been built with threads)");
      }
      if (reason = context_.group.first(reason); !reason.empty()) return reason;
    }
    return of(entry).why_not(inside_nodes);
  }

 private:
  Context& context_;
  Vector<std::unique_ptr<Backend>> all_;  // in the order of the table
};

}  // namespace halocline::detail
