// Collectives of the mpi and staged transports. Both go through host memory, because an MPI that can send
// GPU memory may still do a reduction's arithmetic on the CPU.
#pragma once

#include <halocline/detail/core/allocation.hpp>
#include <halocline/detail/transport/channel.hpp>

namespace halocline::detail {

class HostCollective final : public Channel {
 public:
  HostCollective(const PlanResources& plan, const Collective& collective)
      : Channel(plan), collective_(collective) {}

  void connect(Vector<ChannelWork> /*none*/, const Bases* /*bases*/) override {
    context().group.collectively([&] {
      mirror_.reserve(context().first_gpu(), bytes() * static_cast<std::size_t>(context().local_size()),
                      Pinning::yes);
    });
    // Collectives match by their order on a communicator, which plans in flight together need not keep.
    if (!own_group_) own_group_.emplace(context().group.duplicate());
  }

  void start(const Call& call) override {
    for (int local = 0; local < context().local_size(); ++local) {
      if (!reduces() && context().rank(local) != collective_.root) continue;
      copy_bytes(context().device(local), call.streams[local], call.bases[local].of[0],
                 layer(reduces() ? local : 0), bytes());
    }
  }

  void finish(const Call& call) override {
    const int ranks = context().local_size();
    for (int local = 0; local < ranks; ++local)
      context().group.await(context().device(local), call.streams[local]);
    if (reduces() && ranks > 1)
      combine_layers(collective_.scalar, call.op, collective_.bytes, layer(0), ranks, collective_.bytes,
                     layer(0));
    const bool keyed = reduces() && needs_sort_keys(collective_.scalar, call.op);
    if (keyed) convert_keys(call.op, false);
    constexpr std::int64_t chunk = std::int64_t{1} << 30;
    for (std::int64_t done = 0; done < collective_.bytes; done += chunk) {
      run(layer(0) + done, static_cast<int>(std::min(chunk, collective_.bytes - done)),
          keyed ? sort_key_scalar(collective_.scalar) : collective_.scalar, call.op);
    }
    if (call.abandoned) return;
    if (keyed) convert_keys(call.op, true);
    for (int local = 0; local < ranks; ++local) {
      copy_bytes(context().device(local), call.streams[local], layer(0),
                 call.bases[local].of[reduces() ? 1 : 0], bytes());
    }
    // With one rank, stream order keeps the next call from overwriting the mirror too early.
    for (int local = 0; ranks > 1 && local < ranks; ++local)
      context().group.await(context().device(local), call.streams[local]);
  }

  [[nodiscard]] std::size_t buffer_bytes() const override { return mirror_.capacity(); }

 private:
  [[nodiscard]] bool reduces() const { return collective_.kind == Collective::Kind::all_reduce; }
  [[nodiscard]] std::size_t bytes() const { return static_cast<std::size_t>(collective_.bytes); }
  [[nodiscard]] std::byte* layer(int local) const {
    return mirror_.data() + bytes() * static_cast<std::size_t>(local);
  }

  void convert_keys(Op op, bool back) const {
    convert_sort_keys(
        {layer(0), layer(0), collective_.bytes / size_of(collective_.scalar), collective_.scalar, op, back},
        0, 1);
  }

  void run(std::byte* data, int bytes, Scalar scalar, Op op) const {
    const MPI_Datatype types[] = {MPI_BYTE,    MPI_FLOAT,    MPI_DOUBLE,  MPI_INT32_T,
                                  MPI_INT64_T, MPI_UINT32_T, MPI_UINT64_T};
    const MPI_Op ops[] = {MPI_SUM, MPI_MIN, MPI_MAX};
    MPI_Request request = MPI_REQUEST_NULL;
    if (reduces()) {
      HALOCLINE_MPI(MPI_Iallreduce(MPI_IN_PLACE, data, bytes / size_of(scalar),
                                   types[static_cast<int>(scalar)], ops[static_cast<int>(op)],
                                   own_group_->mpi(), &request));
    } else {
      HALOCLINE_MPI(MPI_Ibcast(data, bytes, MPI_BYTE, context().group.process_of(collective_.root),
                               own_group_->mpi(), &request));
    }
    const HostWait wait(plan().watch);
    context().group.wait_until([&] { return ProcessGroup::finished(request); });
  }

  Collective collective_;
  Scratch mirror_;
  std::optional<ProcessGroup> own_group_;
};

}  // namespace halocline::detail
