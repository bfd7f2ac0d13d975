// The proxy thread's job for a plan of sends and receives: it moves each outbox to the inbox at the other
// end.
#pragma once

#include <halocline/detail/transport/proxy/job.hpp>
#include <halocline/detail/transport/proxy/joined.hpp>

namespace halocline::detail {

class ProxyMessages final : public ProxyJob {
 public:
  ProxyMessages(const PlanResources& plan, const Vector<ProxyEndpoint*>& endpoints, JoinedMessages joined)
      : ProxyJob(plan, endpoints),
        comm_(plan.context.group.mpi()),
        tag_(plan.tag),
        joined_(std::move(joined)) {
    SortedOrder by_sender;
    SortedOrder by_receiver;
    for (ProxyEndpoint* endpoint : endpoints) {
      for (ProxyLink& link : endpoint->links()) {
        const int process = plan.context.group.process_of(link.peer);
        links_.push_back({link.peer, cut(link.outbox, process), cut(link.inbox, process)});
        by_sender.add(link.rank, link.peer);
        by_receiver.add(link.peer, link.rank);
      }
    }
    send_order_ = by_sender.positions();
    receive_order_ = by_receiver.positions();
    Map<int, const Flow*> latest;  // by process
    for (const std::size_t i : send_order_) {
      Flow& out = links_[i].out;
      if (!out.is_posted()) out.follows = std::exchange(latest[out.process], &out);
    }
    completed_.resize(requests_.size());
  }

 private:
  // A mailbox travels in a bundle, or in chunks whose requests lie side by side.
  struct Flow {
    Mailbox* mailbox;
    const JoinedMessages::Share* share;
    int process;
    std::int64_t chunk;
    std::size_t first_request;
    const Flow* follows = nullptr;  // to the same process, which matches messages by their order
    std::int64_t posted = 0;        // bytes
    std::int64_t done = 0;

    [[nodiscard]] bool is_posted() const { return share != nullptr || posted == mailbox->bytes(); }
  };
  struct Flows {
    int peer;
    Flow out;
    Flow in;
  };

  // Two chunks below MPI's eager limit cost less than the round trip of one above it, but more do not. A
  // large message is unpacked while the rest is on its way.
  Flow cut(Mailbox& mailbox, int process) {
    constexpr std::int64_t eager = 48 << 10;
    constexpr std::int64_t least = 256 << 10;
    constexpr std::int64_t most = 1 << 30;  // MPI counts are ints
    const std::int64_t bytes = mailbox.bytes();
    const std::int64_t chunk = bytes > eager && bytes <= 2 * eager
                                   ? round_up(divide_up(bytes, 2), Mailbox::line)
                                   : std::clamp(round_up(divide_up(bytes, 64), least), least, most);
    const Flow flow{&mailbox, joined_.share_of(mailbox), process, chunk, requests_.size()};
    for (std::int64_t at = 0; at < bytes; at += chunk) requests_.push_back(MPI_REQUEST_NULL);
    return flow;
  }

  MPI_Request& request(const Flow& flow, std::int64_t at) {
    return requests_[flow.first_request + static_cast<std::size_t>(at / flow.chunk)];
  }

  // Posts the chunks that lie within the first `ready` bytes. Past those in use, they go short or empty.
  template <class Post>
  void post(Flow& flow, std::int64_t ready, Post call) {
    while (!flow.is_posted()) {
      const std::int64_t end = std::min(flow.posted + flow.chunk, flow.mailbox->bytes());
      if (end > ready) return;
      const std::int64_t bytes = std::clamp(flow.mailbox->in_use(), flow.posted, end) - flow.posted;
      check_mpi(call(flow.mailbox->data() + flow.posted, static_cast<int>(bytes), MPI_BYTE, flow.process,
                     tag_, comm_, &request(flow, flow.posted)),
                "MPI_Isend or MPI_Irecv", __FILE__, __LINE__);
      flow.posted = end;
    }
  }

  bool is_done(Flow& flow) {
    if (flow.share != nullptr && flow.share->done) flow.done = flow.mailbox->bytes();
    while (flow.done < flow.posted && request(flow, flow.done) == MPI_REQUEST_NULL)
      flow.done = std::min(flow.done + flow.chunk, flow.posted);
    return flow.done == flow.mailbox->bytes();
  }

  void begin() override {
    joined_.begin();
    for (Flows& link : links_) link.out.posted = link.out.done = link.in.posted = link.in.done = 0;
    for (const std::size_t i : receive_order_) post(links_[i].in, links_[i].in.mailbox->bytes(), MPI_Irecv);
  }

  // Returns whether the kernel is about to deliver a message that would go at once.
  bool send_what_is_packed() {
    // Enough to keep a link busy. More would push each other out of the caches before they arrive.
    constexpr std::int64_t chunks_in_flight = 2;
    bool is_imminent = false;
    for (const std::size_t i : send_order_) {
      Flow& out = links_[i].out;
      if (out.is_posted() || (out.follows != nullptr && !out.follows->is_posted())) continue;
      post(out, std::min(out.mailbox->packed(), out.done + chunks_in_flight * out.chunk), MPI_Isend);
      is_imminent = is_imminent || (out.posted == 0 && out.mailbox->bytes() <= out.chunk);
    }
    return is_imminent;
  }

  bool progress() override {
    // A poll of the network would only make that message late.
    if (send_what_is_packed()) return false;
    const bool has_relayed = joined_.progress();
    int count = 0;
    HALOCLINE_MPI(MPI_Testsome(static_cast<int>(requests_.size()), requests_.data(), &count,
                               completed_.data(), MPI_STATUSES_IGNORE));
    bool over = true;
    for (Flows& link : links_) {
      is_done(link.in);
      over = link.in.mailbox->deliver(link.in.done, is_done(link.out) && has_relayed) && over;
    }
    return over;
  }

  [[nodiscard]] Vector<int> awaited() const override {
    Vector<int> peers;
    for (const auto& [peer, out, in] : links_) {
      if (out.done < out.mailbox->bytes() || in.done < in.mailbox->bytes()) peers.push_back(peer);
    }
    return peers;
  }

  MPI_Comm comm_;
  int tag_;
  JoinedMessages joined_;
  Vector<Flows> links_;
  Vector<std::size_t> send_order_;  // of `links_`, by sender and then receiver, like `receive_order_`
  Vector<std::size_t> receive_order_;
  Vector<MPI_Request> requests_;
  Vector<int> completed_;
};

}  // namespace halocline::detail
