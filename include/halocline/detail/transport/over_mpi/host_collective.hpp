// Collectives of the mpi and staged transports. Both go through host memory, because an MPI that can send
// GPU memory may still do a reduction's arithmetic on the CPU.
#pragma once

#include <halocline/detail/core/allocation.hpp>
#include <halocline/detail/transport/channel.hpp>

namespace halocline::detail {

class HostCollective final : public Channel {
 public:
  HostCollective(const PlanResources& plan, const Collective& collective)
      : plan_(plan), collective_(collective) {}

  void prepare(std::vector<ChannelMessage> /*none*/) override {
    const Context& context = plan_.context;
    Device pinned_for;
    for (const Device device : context.settings.devices) pinned_for = device.is_gpu() ? device : pinned_for;
    context.control.collectively([&] {
      mirror_.reserve(pinned_for, bytes() * static_cast<std::size_t>(context.local_size()), Pinning::yes);
    });
    // Collectives match by their order on a communicator, which plans in flight together need not keep.
    context.control.blocking([&] { HALOCLINE_MPI(MPI_Comm_dup(context.control.mpi(), comm_.out())); });
  }

  void start(const Call& call) override {
    const Context& context = plan_.context;
    for (int local = 0; local < context.local_size(); ++local) {
      if (!reduces() && context.rank(local) != collective_.root) continue;
      copy_bytes(context.device(local), call.streams[local], call.bases[local].of[0],
                 layer(reduces() ? local : 0), bytes());
    }
  }

  void finish(const Call& call) override {
    const Context& context = plan_.context;
    for (int local = 0; local < context.local_size(); ++local)
      context.control.await(context.device(local), call.streams[local]);
    if (reduces() && context.local_size() > 1) combine_local_ranks(call.op);
    constexpr std::int64_t chunk = std::int64_t{1} << 30;
    for (std::int64_t done = 0; done < collective_.bytes; done += chunk) {
      run(layer(0) + done, static_cast<int>(std::min(chunk, collective_.bytes - done)), call.op);
    }
    for (int local = 0; local < context.local_size(); ++local) {
      copy_bytes(context.device(local), call.streams[local], layer(0),
                 call.bases[local].of[reduces() ? 1 : 0], bytes());
    }
    // With one rank, stream order keeps the next call from overwriting the mirror too early.
    for (int local = 0; context.local_size() > 1 && local < context.local_size(); ++local) {
      context.control.await(context.device(local), call.streams[local]);
    }
  }

  [[nodiscard]] std::size_t buffer_bytes() const override { return mirror_.capacity(); }

 private:
  [[nodiscard]] bool reduces() const { return collective_.kind == Collective::Kind::all_reduce; }
  [[nodiscard]] std::size_t bytes() const { return static_cast<std::size_t>(collective_.bytes); }
  [[nodiscard]] std::byte* layer(int local) const {
    return mirror_.data() + bytes() * static_cast<std::size_t>(local);
  }

  void combine_local_ranks(Op op) const {
    Combine task{};
    task.scalar = collective_.scalar;
    task.elements = collective_.bytes / size_of(collective_.scalar);
    task.received = layer(0);
    task.layers = plan_.context.local_size();
    task.layer_stride = collective_.bytes;
    combine(task, Bases{{layer(0)}}, op, 0, 1);
  }

  void run(std::byte* data, int bytes, Op op) const {
    const MPI_Datatype types[] = {MPI_BYTE,    MPI_FLOAT,    MPI_DOUBLE,  MPI_INT32_T,
                                  MPI_INT64_T, MPI_UINT32_T, MPI_UINT64_T};
    const MPI_Op ops[] = {MPI_SUM, MPI_MIN, MPI_MAX};
    MPI_Request request = MPI_REQUEST_NULL;
    if (reduces()) {
      HALOCLINE_MPI(MPI_Iallreduce(MPI_IN_PLACE, data, bytes / size_of(collective_.scalar),
                                   types[static_cast<int>(collective_.scalar)], ops[static_cast<int>(op)],
                                   comm_.get(), &request));
    } else {
      HALOCLINE_MPI(MPI_Ibcast(data, bytes, MPI_BYTE, plan_.context.control.process_of(collective_.root),
                               comm_.get(), &request));
    }
    const HostWait wait(plan_.watch);
    spin_until([&] { return Control::finished(request); });
  }

  const PlanResources& plan_;
  Collective collective_;
  Scratch mirror_;
  OwnedMpiComm comm_;
};

}  // namespace halocline::detail
