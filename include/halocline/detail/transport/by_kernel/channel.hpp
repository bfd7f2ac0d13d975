// What the channels that use the exchange kernel have in common: an endpoint for each local rank.
#pragma once

#include <halocline/detail/transport/channel.hpp>

namespace halocline::detail {

template <class Endpoint>
class KernelChannel : public Channel {
 public:
  using Channel::Channel;

  void start(const Call& call) override {
    for (const auto& endpoint : endpoints_) endpoint->start(call);
  }

  void finish(const Call& call) override {
    for (const auto& endpoint : endpoints_) endpoint->finish(call);
  }

  bool list_launches(int local, Vector<KernelLinks>& launches) const override {
    endpoints_[local]->list_launches(launches);
    return true;
  }

 protected:
  // For each local rank, the links of those before it: where its set-up messages begin.
  static Vector<std::size_t> first_links(const Vector<ChannelWork>& work) {
    Vector<std::size_t> firsts{0};
    for (const ChannelWork& rank : work) firsts.push_back(firsts.back() + rank.links.size());
    return firsts;
  }

  // Collective. One step of the set-up, on each endpoint.
  void step(FunctionRef<void(Endpoint&, std::size_t)> action) {
    context().group.collectively([&] {
      for (std::size_t local = 0; local < endpoints_.size(); ++local) action(*endpoints_[local], local);
    });
  }

  Vector<std::shared_ptr<Endpoint>> endpoints_;  // by local rank
};

}  // namespace halocline::detail
