// All-reduces, broadcasts and gathers.
#include "objects.hpp"

#include <halocline/plan/gather.hpp>

#include <numeric>

namespace halocline::c {
namespace {

using detail::Collective;

// An all-reduce or a broadcast.
class CollectivePlan : public PlanOf<Plan> {
 public:
  // `what` has the arguments, for the ranks to compare.
  CollectivePlan(const Communicator& comm, const Layout& layout, const Collective& collective,
                 const std::string& what, const PlanOptions& options)
      : PlanOf(detail::after_agreeing(comm, reduces(collective) ? "an all-reduce" : "a broadcast", what),
               reduces(collective) ? "all-reduce" : "broadcast", detail::forward_only(options),
               [&] {
                 return detail::describe_collective(comm, collective, layout.type->element,
                                                    static_cast<std::size_t>(layout.elements),
                                                    options.transport);
               }),
        layout_(layout),
        collective_(collective) {}

  void launch(const Run& run) override {
    const std::size_t most = reduces(collective_) ? 2 : 1;
    if (run.arrays.size() < 1 || run.arrays.size() > most)
      misuse(title(), " takes one array", most > 1 ? ", or an input and an output" : "", ", but was given ",
             run.arrays.size());
    const std::size_t out = run.arrays.size() - 1;
    for (std::size_t i = 0; i <= out; ++i) expect_layout(info(), layout_, run.arrays[i], i, i == out);
    const std::array ends{layout_.at(run.arrays[0].data), layout_.at(run.arrays[out].data)};
    if (ends[0].data != ends[1].data && std::abs(ends[0].data - ends[1].data) < ends[0].bytes)
      misuse("the input and the output of ", title(), " overlap in part");
    bind(0, {ends.data(), most});
    execute(run.stream, {.op = collective_.op, .split = run.split});
  }

 private:
  static bool reduces(const Collective& collective) {
    return collective.kind == Collective::Kind::all_reduce;
  }

  Layout layout_;
  Collective collective_;
};

class GatherPlan : public PlanOf<Plan> {
 public:
  static constexpr const char* noun = "a gather";

  GatherPlan(const Communicator& comm, const Rows& like, int root, std::vector<std::size_t> counts,
             const PlanOptions& options)
      : PlanOf(comm, "gather", detail::forward_only(options),
               [&] {
                 return detail::describe_gather(comm, static_cast<std::size_t>(like.count), counts, root,
                                                like.item());
               }),
        like_(like),
        counts_(std::move(counts)),
        root_(root) {}

  void launch(const Run& run) override {
    const bool is_root = comm().rank() == root_;
    if (run.arrays.size() != 2 && (is_root || run.arrays.size() != 1))
      misuse(title(), " takes an input, and on its root an output, but was given ", run.arrays.size(),
             " arrays");
    const detail::Array in = rows_like(info(), like_, run.arrays[0], 0, false).array();
    const detail::Array out =
        is_root ? rows_like(info(), like_, run.arrays[1], 1, true).array() : detail::Array{in.type};
    bind(0, std::array{in, out});
    const auto before = std::reduce(counts_.begin(), counts_.begin() + (is_root ? root_ : 0));
    if (is_root && in.data != out.data + static_cast<std::int64_t>(before) * in.type.size) expect_apart(1);
    execute(run.stream, {.split = run.split});
  }

  void write_counts(std::int64_t* counts) {
    if (comm().rank() != root_) misuse("only rank ", root_, ", the root of ", title(), ", knows the counts");
    std::ranges::copy(counts_, &required(counts, "counts"));
  }

 private:
  Rows like_;
  std::vector<std::size_t> counts_;
  int root_;
};

// `name` is that of the collective, with its article.
Layout contiguous_layout(const hc_array* like, const char* name) {
  const Layout layout = layout_of(required(like, "like"), {"the array of a collective"}, false);
  if (!layout.is_contiguous()) misuse(name, " needs contiguous elements, not ", layout.text());
  return layout;
}

}  // namespace
}  // namespace halocline::c

using namespace halocline;
using namespace halocline::c;

hc_status hc_all_reduce_create(hc_comm comm, const hc_array* like, hc_op op, const hc_plan_options* options,
                               hc_plan* plan) {
  return create<PlanObject>(plan, [&] {
    const Communicator ranks = *find<CommObject>(comm);
    const PlanOptions read = read_plan_options(ranks, options);
    const Layout layout = read_collectively(ranks, "reading the array of an all-reduce", [&] {
      op_of(op);
      return contiguous_layout(like, "an all-reduce");
    });
    return std::make_shared<CollectivePlan>(ranks, layout,
                                            Collective{.kind = Collective::Kind::all_reduce, .op = op_of(op)},
                                            cat("the ", to_string(op_of(op)), " of ", layout.text()), read);
  });
}

hc_status hc_broadcast_create(hc_comm comm, const hc_array* like, int root, const hc_plan_options* options,
                              hc_plan* plan) {
  return create<PlanObject>(plan, [&] {
    const Communicator ranks = *find<CommObject>(comm);
    const PlanOptions read = read_plan_options(ranks, options);
    const Layout layout = read_collectively(ranks, "reading the array of a broadcast",
                                            [&] { return contiguous_layout(like, "a broadcast"); });
    return std::make_shared<CollectivePlan>(ranks, layout,
                                            Collective{.kind = Collective::Kind::broadcast, .root = root},
                                            cat(layout.text(), " from rank ", root), read);
  });
}

hc_status hc_gather_create(hc_comm comm, const hc_array* like, int root, const hc_plan_options* options,
                           hc_plan* plan) {
  return create<PlanObject>(plan, [&] {
    const Communicator ranks = *find<CommObject>(comm);
    const PlanOptions read = read_plan_options(ranks, options);
    const Rows rows = read_collectively(ranks, "reading the array of a gather", [&] {
      return rows_of(required(like, "like"), {"the array of a gather"}, false);
    });
    detail::require_same(ranks, "making a gather", "the elements of a gather", rows.kind());
    return std::make_shared<GatherPlan>(
        ranks, rows, root, detail::gather_counts(ranks, static_cast<std::size_t>(rows.count), root), read);
  });
}

hc_status hc_gather_counts(hc_plan plan, int64_t* counts) {
  return with_plan<GatherPlan>(plan, [&](GatherPlan& gather) { gather.write_counts(counts); });
}
