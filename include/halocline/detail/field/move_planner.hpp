// Turns the moves of one rank into one direction of a plan, as they are found.
//
// With few blocks on each rank they become parts, which a transport takes from where they lie. With more
// blocks they become BoxTasks: one launch packs all that leaves the rank, one part goes to each neighbour,
// and one launch unpacks. What stays is copied in the first launch, or if it is much, beside all three. A sum
// always ends in BoxTasks.
#pragma once

#include <halocline/detail/decomposition/moves.hpp>
#include <halocline/detail/field/box_sums.hpp>

namespace halocline::detail {

// The same on all ranks.
struct MoveManner {
  PartUse use =
      PartUse::both_ways;  // with `reverse`, the plan's reverse direction, whose values go backwards
  bool sums = false;
  bool is_packed = false;  // by BoxTasks, and not in parts
  // Several blocks on a rank suggest a grid that will not last.
  bool is_short_lived = false;

  // For the moves of `lanes` from the blocks of one grid to those of another.
  static MoveManner of(const Decomposition& from, const Decomposition& to, const Vector<Lane>& lanes,
                       PartUse use, bool sums) {
    constexpr int axes_of_part = 3;
    constexpr int few_blocks = 4;
    const int blocks = std::max(from.most_blocks(), to.most_blocks());
    bool is_packed = blocks > few_blocks;
    // A sum needs each box in one piece.
    for (const Lane& lane : lanes) {
      const int axes = from.options().axes + (lane.cell_by_cell || lane.components == 1 ? 0 : 1);
      is_packed = is_packed || (sums && axes > axes_of_part);
    }
    return {use, sums, is_packed, blocks > 1};
  }
};

class MovePlanner {
 public:
  struct Rank {
    int number;
    bool is_gpu;
    RankSpec& spec;              // with its arrays
    const std::byte* constants;  // on its device
  };

  // `from` and `to` are the grids of the moves' two blocks.
  MovePlanner(const PlannedFields& fields, const Vector<Lane>& lanes, const Decomposition& from,
              const Decomposition& to, const MoveManner& manner, const Rank& rank)
      : lanes_(lanes), grids_{&from, &to}, manner_(manner), rank_(rank) {
    after_->are_sums = manner.sums;
    for (const Lane& lane : lanes) boxes_.emplace_back(fields, lane, rank.spec.arrays);
    if (!manner.sums) return;
    for (std::size_t i = 0; i < lanes.size(); ++i)
      sums_.emplace_back(boxes_[i], goes_backwards(lanes[i]) ? lanes[i].from : lanes[i].to);
  }

  // Memory that is touched for the first time is the dearest part of planning, so the lists should not grow
  // by copying.
  void expect(std::size_t moves) {
    constexpr std::size_t sources_of_sum = 4;
    for (BoxSums& each : sums_) each.reserve(moves);
    if (manner_.is_packed)
      (manner_.sums ? after_ : within_)->reserve(moves * lanes_.size(), manner_.sums ? sources_of_sum : 1);
  }

  // Takes a move for `count` lanes from `first` on, and gives it its key. One between two other ranks is left
  // out.
  void add(Move& move, std::size_t first, std::size_t count) {
    const int ranks[] = {rank_of(0, move.from_block), rank_of(1, move.to_block)};
    if (ranks[0] != rank_.number && ranks[1] != rank_.number) return;
    if (ranks[0] != ranks[1] || !manner_.is_packed) move.key = flow_of(ranks[0], ranks[1]).moves++;
    for (std::size_t number = first; number < first + count; ++number) {
      const Lane& lane = lanes_[number];
      End from{&lane.from, ranks[0], move.from_block, &move.from};
      End to{&lane.to, ranks[1], move.to_block, &move.to};
      if (goes_backwards(lane)) std::swap(from, to);
      const Leg leg{move, number, from, to, boxes_[number]};
      move.constant != no_side ? add_constant(leg) : manner_.sums ? add_to_sum(leg) : add_copy(leg);
    }
  }

  // Completes the rank's spec.
  void finish() {
    for (const BoxSums& each : sums_) each.add_tasks(*after_);
    Staging& staging = manner_.use == PartUse::reverse ? rank_.spec.reverse : rank_.spec.forward;
    Vector<std::int64_t> offsets(flows_.size());
    for (auto& [ranks, flow] : flows_) {
      offsets[flow.number] = staging.bytes;
      const bool sends = ranks.first == rank_.number;
      if (manner_.is_packed && ranks.first != ranks.second && flow.bytes > 0) {
        Part& part = flow.parts.push_back(staged_part(sends ? ranks.second : ranks.first, 0, 0, flow.bytes));
        part.padding = flow.padding;
      }
      for (Part& part : flow.parts) {
        part.region.offset += staging.bytes;
        parts(sends).push_back(part);
      }
      staging.bytes += round_up(flow.bytes, Allocation::alignment);
    }
    for (BoxTasks* list : {before_.get(), after_.get()}) {
      const auto place = [&](BoxEnd& end) {
        if (end.array > plan_buffer) return;
        end.offset += offsets[plan_buffer - end.array];
        end.array = plan_buffer;
      };
      for (BoxTask& task : list->tasks) place(task.to);
      for (BoxEnd& source : list->sources) place(source);
    }
    constexpr std::int64_t long_copies = 4 << 20;
    if (!rank_.is_gpu || within_->bytes() < long_copies) {
      within_->append(*before_);
      before_ = std::exchange(within_, nullptr);
    }
    staging.before = before_;
    staging.within = within_;
    staging.after = after_;
  }

 private:
  struct End {
    const Lane::End* lane;
    int rank;
    int block;
    const WideBox* box;
  };
  // One lane of a move, the way that its values go.
  struct Leg {
    const Move& move;
    std::size_t lane;
    const End& from;
    const End& to;
    const LaneBoxes& boxes;
    WideShape shape = boxes.shape_of(*to.lane, *to.box);
  };
  // What goes from one rank to another. Until its place in the buffer is known, its ends have the array
  // `plan_buffer - number`.
  struct Flow {
    std::int32_t number = 0;
    std::uint64_t moves = 0;
    std::int64_t bytes = 0;  // in the buffer
    std::int64_t padding = 0;
    Vector<Part> parts{};  // the staged ones
  };

  [[nodiscard]] bool goes_backwards(const Lane& lane) const {
    return lane.is_backwards != (manner_.use == PartUse::reverse);
  }

  [[nodiscard]] int rank_of(std::size_t grid, int block) const {
    const Decomposition& of = *grids_[grid];
    return block >= of.first_block(rank_.number) && block < of.first_block(rank_.number + 1)
               ? rank_.number
               : of.rank_of(block);
  }

  Flow& flow_of(int from, int to) {
    if (Flow* const known = flows_.find({from, to})) return *known;
    Flow& flow = flows_[{from, to}];
    flow.number = static_cast<std::int32_t>(flows_.size() - 1);
    return flow;
  }

  // The reverse direction sends a plan's receives.
  Vector<Part>& parts(bool are_sent) {
    return are_sent != (manner_.use == PartUse::reverse) ? rank_.spec.sends : rank_.spec.receives;
  }

  [[nodiscard]] Part staged_part(int peer, std::uint64_t key, std::int64_t offset, std::int64_t bytes) const {
    return {.peer = peer,
            .key = key,
            .region = Region::contiguous(plan_buffer, offset),
            .bytes = bytes,
            .use = manner_.use};
  }

  // Gives a leg the next place in the buffer.
  WideEnd stage(const Leg& leg) {
    constexpr std::int64_t word = 16;
    Flow& flow = flow_of(leg.from.rank, leg.to.rank);
    const std::int64_t offset = round_up(flow.bytes, word);
    flow.padding += offset - flow.bytes;
    flow.bytes = offset + leg.shape.bytes();
    if (!manner_.is_packed && leg.from.rank != leg.to.rank)
      flow.parts.push_back(staged_part(leg.from.rank, leg.move.key, offset, leg.shape.bytes()));
    return WideEnd::dense(leg.shape, plan_buffer - flow.number, offset);
  }

  [[nodiscard]] static WideEnd source_of(const Leg& leg) {
    return leg.boxes.place_of(*leg.from.lane, leg.from.block, *leg.from.box, leg.move.reversed);
  }
  [[nodiscard]] static WideEnd target_of(const Leg& leg) {
    return leg.boxes.place_of(*leg.to.lane, leg.to.block, *leg.to.box);
  }

  static void add_copy_task(BoxTasks& tasks, const Leg& leg, const WideEnd& from, const WideEnd& to,
                            unsigned mirrors) {
    std::array ends{to, from};
    leg.boxes.add_task(tasks, leg.shape, ends, std::array{0U, mirrors}.data());
  }

  void add_parts(const Leg& leg, bool are_sent, unsigned mirrors) {
    leg.boxes.for_each_alike(
        leg.shape, are_sent ? source_of(leg) : target_of(leg),
        {.peer = are_sent ? leg.to.rank : leg.from.rank, .key = leg.move.key, .use = manner_.use}, mirrors,
        false, [&](const WideShape& shape, const WideEnd& place, const Part& like, int /*component*/) {
          leg.boxes.add_parts(shape, place, like, parts(are_sent));
        });
  }

  // A few copies within a rank are parts too, which go along in the transport's launch. On the CPU, tasks do
  // walls faster.
  [[nodiscard]] bool copies_by_tasks(const Move& move) const {
    const bool is_wall = move.reversed != 0 || move.mirrors != 0 || move.constant != no_side;
    return manner_.is_packed || (is_wall && !rank_.is_gpu);
  }

  void add_copy(const Leg& leg) {
    const bool sends = leg.from.rank == rank_.number;
    const bool receives = leg.to.rank == rank_.number;
    if (sends && receives && copies_by_tasks(leg.move)) {
      add_copy_task(*within_, leg, source_of(leg), target_of(leg), leg.move.mirrors);
    } else if (!manner_.is_packed) {
      if (sends) add_parts(leg, true, leg.move.mirrors);
      if (receives) add_parts(leg, false, leg.move.mirrors);
    } else if (sends) {
      add_copy_task(*before_, leg, source_of(leg), stage(leg), leg.move.mirrors);
    } else {
      add_copy_task(*after_, leg, stage(leg), target_of(leg), 0);
    }
  }

  void add_constant(const Leg& leg) {
    if (manner_.sums) return;
    const WideEnd constants = leg.boxes.constants_of(leg.move.constant, rank_.constants);
    if (copies_by_tasks(leg.move))
      return add_copy_task(*within_, leg, constants, target_of(leg), leg.move.mirrors);
    leg.boxes.for_each_alike(
        leg.shape, target_of(leg), {}, leg.move.mirrors, !lanes_[leg.lane].cell_by_cell,
        [&](const WideShape& shape, const WideEnd& place, const Part& like, int component) {
          Vector<Part> filled;
          leg.boxes.add_parts(shape, place, like, filled);
          const std::byte* const cell =
              Bases{}.address(fixed_address, constants.offset + component * shape.element_size);
          for (const Part& part : filled)
            rank_.spec.fills.push_back({part, cell, shape.counts[0] * shape.element_size});
        });
  }

  // Signs change at the receiver. Points that are shared get sums themselves, and so must be set aside first.
  void add_to_sum(const Leg& leg) {
    const bool sends = leg.from.rank == rank_.number;
    const bool receives = leg.to.rank == rank_.number;
    if (!receives && !manner_.is_packed) return add_parts(leg, true, 0);
    const bool is_staged = !sends || !receives || leg.move.is_shared;
    const WideEnd source = is_staged ? stage(leg) : source_of(leg);
    if (sends && is_staged) add_copy_task(*before_, leg, source_of(leg), source, 0);
    if (receives)
      sums_[leg.lane].add(leg.to.block, *leg.to.box, source, leg.move.mirrors, leg.move.is_old_value);
  }

  const Vector<Lane>& lanes_;
  std::array<const Decomposition*, 2> grids_;
  MoveManner manner_;
  Rank rank_;
  Vector<LaneBoxes> boxes_;               // by lane
  Vector<BoxSums> sums_;                  // by lane, for a sum
  Map<std::pair<int, int>, Flow> flows_;  // by sender and receiver
  std::shared_ptr<BoxTasks> before_ = shared<BoxTasks>();
  std::shared_ptr<BoxTasks> within_ = shared<BoxTasks>();
  std::shared_ptr<BoxTasks> after_ = shared<BoxTasks>();
};

}  // namespace halocline::detail
