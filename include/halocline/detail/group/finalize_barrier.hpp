// The processes of a Runtime, and those that have started NCCL together, wait for each other at the start of
// MPI_Finalize, whoever calls it. That is the last chance to check the order of their exchanges.
//
// If a job fails while a process is further inside MPI_Finalize, Open MPI 4.1's launcher may deadlock in PMIx
// and never return. A process that waits here can also tell others that it has left: a rank that has missed
// it for a second asks once, and the answer comes when it gets here.
#pragma once

#include <halocline/detail/group/order_check.hpp>
#include <halocline/detail/watchdog/watchdog.hpp>

#include <list>

HALOCLINE_BEGIN_UNOPTIMISED
namespace halocline::detail {

class FinalizeBarrier {
 public:
  // `owner` keeps `comm` and its watchdog alive. Its tags are this class's to use.
  FinalizeBarrier(std::shared_ptr<void> owner, MPI_Comm comm, std::shared_ptr<WatchGroup> group)
      : owner_(std::move(owner)), comm_(comm), group_(std::move(group)) {}

  static void install(std::shared_ptr<void> owner, MPI_Comm comm, std::shared_ptr<WatchGroup> group) {
    if (covers(comm)) return;
    auto& all = process_wide<All>();
    const std::lock_guard lock(all.mutex);
    if (all.barriers.empty()) at_finalize([](MPI_Comm, int, void*, void*) { return wait_in_all(); });
    all.barriers.emplace_back(std::move(owner), comm, std::move(group));
  }

  // Whether one barrier has all the processes of `comm`. They all get the same answer.
  static bool covers(MPI_Comm comm) {
    auto& all = process_wide<All>();
    const std::lock_guard lock(all.mutex);
    return std::any_of(all.barriers.begin(), all.barriers.end(),
                       [&](const FinalizeBarrier& barrier) { return is_within(comm, barrier.comm_); });
  }

  // The calls that `process` of `comm` has begun, once it has reached MPI_Finalize. Nothing until then, and
  // for a process that shares no barrier with this one.
  static std::optional<std::vector<CallCount>> ask(MPI_Comm comm, int process) {
    auto& all = process_wide<All>();
    const std::lock_guard lock(all.mutex);
    for (FinalizeBarrier& barrier : all.barriers) {
      const int member = translate(comm, process, barrier.comm_);
      if (member != MPI_UNDEFINED) return barrier.ask(member);
    }
    return std::nullopt;
  }

 private:
  static constexpr int question_tag = 2;
  static constexpr int answer_tag = 3;

  struct All {
    std::mutex mutex;
    std::list<FinalizeBarrier> barriers;
  };
  struct Question {
    MPI_Request requests[2]{MPI_REQUEST_NULL, MPI_REQUEST_NULL};
    std::vector<CallCount> answer = std::vector<CallCount>(2 * Watchdog::counts_kept);

    bool is_answered() {
      int done = 0;
      HALOCLINE_MPI(MPI_Testall(2, requests, &done, MPI_STATUSES_IGNORE));
      return done != 0;
    }
  };

  static int bytes_of(const std::vector<CallCount>& counts) {
    return static_cast<int>(counts.size() * sizeof(CallCount));
  }

  static int translate(MPI_Comm from, int process, MPI_Comm to) {
    MPI_Group groups[2];
    int result = MPI_UNDEFINED;
    HALOCLINE_MPI(MPI_Comm_group(from, &groups[0]));
    HALOCLINE_MPI(MPI_Comm_group(to, &groups[1]));
    HALOCLINE_MPI(MPI_Group_translate_ranks(groups[0], 1, &process, groups[1], &result));
    for (MPI_Group& group : groups) MPI_Group_free(&group);
    return result;
  }

  static bool is_within(MPI_Comm part, MPI_Comm whole) {
    MPI_Group groups[3];
    int outside = 0;
    HALOCLINE_MPI(MPI_Comm_group(part, &groups[0]));
    HALOCLINE_MPI(MPI_Comm_group(whole, &groups[1]));
    HALOCLINE_MPI(MPI_Group_difference(groups[0], groups[1], &groups[2]));
    HALOCLINE_MPI(MPI_Group_size(groups[2], &outside));
    for (MPI_Group& group : groups) {
      if (group != MPI_GROUP_EMPTY) MPI_Group_free(&group);
    }
    return outside == 0;
  }

  // Processes may have joined their barriers in different orders, so all barriers move on together.
  static int wait_in_all() noexcept {
    std::list<FinalizeBarrier>& barriers = process_wide<All>().barriers;
    try {
      const std::vector<CallCount> counts = Watchdog::get()->call_counts();
      // The others may work on for long, and need the cores.
      for (; !barriers.empty() && !job_has_failed(); usleep(500))
        barriers.remove_if([&](FinalizeBarrier& barrier) { return barrier.advance(counts); });
    } catch (const std::exception& error) {
      log_line(error.what());
      abort_job();
    }
    return MPI_SUCCESS;
  }

  std::optional<std::vector<CallCount>> ask(int process) {
    const auto [entry, is_new] = questions_.try_emplace(process);
    Question& question = entry->second;
    if (is_new) {
      HALOCLINE_MPI(MPI_Irecv(question.answer.data(), bytes_of(question.answer), MPI_BYTE, process,
                              answer_tag, comm_, &question.requests[0]));
      HALOCLINE_MPI(MPI_Isend(nullptr, 0, MPI_BYTE, process, question_tag, comm_, &question.requests[1]));
    }
    return question.is_answered() ? std::optional(question.answer) : std::nullopt;
  }

  void answer_questions(const std::vector<CallCount>& counts) {
    int asked = 0;
    MPI_Status status;
    HALOCLINE_MPI(MPI_Iprobe(MPI_ANY_SOURCE, question_tag, comm_, &asked, &status));
    if (asked == 0) return;
    HALOCLINE_MPI(MPI_Recv(nullptr, 0, MPI_BYTE, status.MPI_SOURCE, question_tag, comm_, MPI_STATUS_IGNORE));
    HALOCLINE_MPI(MPI_Isend(counts.data(), bytes_of(counts), MPI_BYTE, status.MPI_SOURCE, answer_tag, comm_,
                            &answers_.emplace_back()));
  }

  // Returns whether all have arrived. A process enters once it has its answers, so no message is left over.
  bool advance(const std::vector<CallCount>& counts) {
    answer_questions(counts);
    watch_the_others();
    if (arrival_ == MPI_REQUEST_NULL) {
      for (auto& [process, question] : questions_) {
        if (!question.is_answered()) return false;
      }
      order_ = OrderCheck::sums_of_process();
      HALOCLINE_MPI(MPI_Iallreduce(MPI_IN_PLACE, &order_, 2, MPI_UINT64_T, MPI_BXOR, comm_, &arrival_));
    }
    int done = 0;
    HALOCLINE_MPI(MPI_Test(&arrival_, &done, MPI_STATUS_IGNORE));
    if (done == 0) return false;
    HALOCLINE_MPI(MPI_Waitall(static_cast<int>(answers_.size()), answers_.data(), MPI_STATUSES_IGNORE));
    if (order_.show_mismatch()) throw Error(OrderSums::complaint);
    return true;
  }

  // A process may rightly work on for longer than the timeout, so only one that has stopped ends the job.
  void watch_the_others() {
    const double timeout = group_->timeout;
    const double waited = clock_.seconds();
    if (timeout <= 0) return;
    const double now = seconds_now();
    std::string silent;
    for (const ProcessStatus& process : group_->node) {
      if (process.silence(now) > RunningClock::longest_gap) silent += describe_silence(process, now);
    }
    if (silent.empty()) all_responded_ = waited;
    const auto text = [&] {
      return cat(group_->name(), " has waited ", waited, " s for the other ranks at MPI_Finalize");
    };
    if (waited - all_responded_ >= timeout) throw TimeoutError(cat("timeout: ", text(), silent));
    if (waited >= timeout && !std::exchange(warned_, true)) log_line(cat("warning: ", text()));
  }

  std::shared_ptr<void> owner_;
  MPI_Comm comm_;
  std::shared_ptr<WatchGroup> group_;
  std::map<int, Question> questions_;  // by process
  std::vector<MPI_Request> answers_;
  MPI_Request arrival_ = MPI_REQUEST_NULL;
  OrderSums order_;
  RunningClock clock_;
  double all_responded_ = 0;
  bool warned_ = false;
};

}  // namespace halocline::detail
HALOCLINE_END_UNOPTIMISED
