// Transfers and all-reduces.
#include "arrays.hpp"
#include "objects.hpp"

#include <halocline/detail/messages/collective.hpp>
#include <halocline/plan/transfer.hpp>

namespace halocline::c {
namespace {

Message read_message(const hc_message& given, std::size_t number) {
  const bool is_send = checked(given.direction, HC_SEND, HC_RECEIVE, "hc_direction") == HC_SEND;
  const Layout layout = layout_of(given.array, {"message", number}, !is_send);
  Address address{.key = given.key};
  (is_send ? address.to : address.from) = given.rank;
  std::vector<detail::MessageAxis> axes;
  for (int axis = 0; axis < layout.axes && (layout.axes > 1 || !layout.is_contiguous()); ++axis) {
    const auto a = static_cast<std::size_t>(axis);
    const Box<1> all{{0}, {layout.shape[a]}};
    axes.push_back({all, all, layout.strides[a], false, axis});
  }
  return {is_send, layout.at(given.array.data), address, axes};
}

class TransferPlan : public PlanObject, Transfer {
 public:
  using Transfer::Transfer;

  Plan& plan() override { return *this; }
  [[nodiscard]] Span<const GivenField> fields() const override { return {}; }
  void launch(Stream stream, Span<const hc_array> arrays, const detail::Request& request) override {
    expect_forward(info(), request);
    if (arrays.size() > 0)
      misuse("plan '", info().name, "' keeps the arrays of its messages, and takes none");
    request.split ? start(stream) : exchange(stream);
  }
};

class AllReducePlan : public PlanObject, Plan {
 public:
  AllReducePlan(const Communicator& comm, const Layout& layout, Op op, const PlanOptions& options)
      : Plan(detail::after_agreeing(comm, "an all-reduce", cat("the ", to_string(op), " of ", layout.text())),
             "all-reduce", detail::forward_only(options),
             [&] {
               return detail::describe_collective(
                   comm, {.kind = detail::Collective::Kind::all_reduce, .op = op}, layout.type->element,
                   static_cast<std::size_t>(layout.elements));
             }),
        layout_(layout),
        op_(op) {}

  Plan& plan() override { return *this; }
  [[nodiscard]] Span<const GivenField> fields() const override { return {}; }
  void launch(Stream stream, Span<const hc_array> arrays, const detail::Request& request) override {
    expect_forward(info(), request);
    if (arrays.size() != 1 && arrays.size() != 2)
      misuse("plan '", info().name, "' takes one array, or an input and an output, but was given ",
             arrays.size());
    const std::size_t out = arrays.size() - 1;
    for (std::size_t i = 0; i <= out; ++i) expect_layout(info(), layout_, arrays[i], i, i == out);
    const std::array ends{layout_.at(arrays[0].data), layout_.at(arrays[out].data)};
    if (ends[0].data != ends[1].data && std::abs(ends[0].data - ends[1].data) < ends[0].bytes)
      misuse("the input and the output of plan '", info().name, "' overlap in part");
    bind(0, ends);
    execute(stream, {.op = op_, .split = request.split});
  }

 private:
  Layout layout_;
  Op op_;
};

}  // namespace
}  // namespace halocline::c

using namespace halocline;
using namespace halocline::c;

hc_status hc_transfer_create(hc_comm comm, int count, const hc_message* messages,
                             const hc_plan_options* options, hc_plan* plan) {
  return create<PlanObject>(plan, [&] {
    const Communicator ranks = *find<CommObject>(comm);
    const PlanOptions read = read_plan_options(ranks, options);
    std::vector<Message> list;
    detail::collectively(ranks, "reading the messages of a plan", [&] {
      const Span<const hc_message> given = list_of(count, messages, "messages");
      for (std::size_t i = 0; i < given.size(); ++i) list.push_back(read_message(given[i], i));
    });
    return std::make_shared<TransferPlan>(ranks, list, read);
  });
}

hc_status hc_all_reduce_create(hc_comm comm, const hc_array* like, hc_op op, const hc_plan_options* options,
                               hc_plan* plan) {
  return create<PlanObject>(plan, [&] {
    const Communicator ranks = *find<CommObject>(comm);
    const PlanOptions read = read_plan_options(ranks, options);
    const Layout layout = read_collectively(ranks, "reading the array of an all-reduce", [&] {
      op_of(op);
      const Layout given = layout_of(required(like, "like"), {"the array of an all-reduce"}, false);
      if (!given.is_contiguous() || given.type->element.scalar == detail::Scalar::none)
        misuse("an all-reduce needs contiguous numbers of 32 or 64 bits, not ", given.text());
      return given;
    });
    return std::make_shared<AllReducePlan>(ranks, layout, op_of(op), read);
  });
}
