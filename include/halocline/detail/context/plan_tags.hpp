// Gives each plan MPI tags that no other living plan has.
#pragma once

#include <halocline/detail/group/process_group.hpp>

namespace halocline::detail {

// A plan gets two tags, one for each direction, so that an exchange cannot meet an accumulation.
class PlanTags {
 public:
  // Holds a pair of tags until the plan ends.
  class Pair : Immovable {
   public:
    Pair(PlanTags& tags, const ProcessGroup& group) : tags_(tags), number_(tags.take(group)) {}
    ~Pair() { tags_.in_use_.erase(number_); }

    [[nodiscard]] int forward() const { return ProcessGroup::first_free_tag + 2 * static_cast<int>(number_); }
    [[nodiscard]] int reverse() const { return forward() + 1; }

   private:
    PlanTags& tags_;
    std::int64_t number_;
  };

  explicit PlanTags(int last_tag) : pairs_((std::int64_t{last_tag} + 1 - ProcessGroup::first_free_tag) / 2) {}

  static int last_tag_of_mpi() {
    int* bound = nullptr;
    int known = 0;
    HALOCLINE_MPI(MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, static_cast<void*>(&bound), &known));
    return known != 0 ? *bound : 32767;  // the least that MPI promises
  }

 private:
  // Collective once the tags have run out and start again. Destroying a plan is not collective, so a pair
  // that is free here may still be in use on another process.
  std::int64_t take(const ProcessGroup& group) {
    const std::int64_t end = next_ + pairs_;
    for (bool agreed = next_ < pairs_; !agreed;) {
      while (next_ < end && in_use_.contains(next_ % pairs_)) ++next_;
      const auto [most, minus_least] = group.max(std::array{next_, -next_});
      next_ = most;
      if (next_ == end) throw SetupError(cat("this MPI has tags for only ", pairs_, " plans at a time"));
      agreed = most == -minus_least;
    }
    return in_use_.push_back(next_++ % pairs_);
  }

  std::int64_t pairs_;
  std::int64_t next_ = 0;  // the same on all processes
  Vector<std::int64_t> in_use_;
};

}  // namespace halocline::detail
