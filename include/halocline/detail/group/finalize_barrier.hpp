// The processes of a Runtime, and those whose calls a CallLedger compares, wait for each other at the start
// of MPI_Finalize, whoever calls it. That is the last chance to report that their calls have differed.
//
// If a job fails while a process is further inside MPI_Finalize, Open MPI 4.1's launcher may deadlock in PMIx
// and never return. A process that waits here can also tell others that it has left: a rank that has missed
// it for a second asks once, and the answer comes when it gets here.
#pragma once

#include <halocline/detail/group/call_ledger.hpp>
#include <halocline/detail/watchdog/exit_status.hpp>
#include <halocline/detail/watchdog/watchdog.hpp>

namespace halocline::detail {

class FinalizeBarrier : Immovable {
 public:
  // `owner` keeps `comm` and its watchdog alive. Its tags are this class's to use.
  FinalizeBarrier(std::shared_ptr<void> owner, MPI_Comm comm, std::shared_ptr<WatchGroup> group)
      : owner_(std::move(owner)),
        comm_(comm),
        group_(std::move(group)),
        post_(shared<NoticePost>(comm, notice_tag)) {}

  static void install(std::shared_ptr<void> owner, MPI_Comm comm, std::shared_ptr<WatchGroup> group) {
    if (covers(comm)) return;
    auto& all = process_wide<All>();
    const std::lock_guard lock(all.mutex);
    if (all.barriers.empty()) at_finalize([](MPI_Comm, int, void*, void*) { return wait_in_all(); });
    all.barriers.push_back(shared<FinalizeBarrier>(std::move(owner), comm, std::move(group)));
  }

  // Whether one barrier has all the processes of `comm`. They all get the same answer.
  static bool covers(MPI_Comm comm) {
    auto& all = process_wide<All>();
    const std::lock_guard lock(all.mutex);
    return any_of(all.barriers, [&](const auto& each) { return is_within(comm, each->comm_); });
  }

  // A ledger for the processes of `comm`, which a barrier must cover. They all take the same barrier, since
  // they have installed those that they share in one order.
  static std::shared_ptr<CallLedger> open_ledger(MPI_Comm comm, const std::shared_ptr<WatchGroup>& group,
                                                 int rank) {
    auto& all = process_wide<All>();
    const std::lock_guard lock(all.mutex);
    FinalizeBarrier& barrier =
        **find_if(all.barriers, [&](const auto& each) { return is_within(comm, each->comm_); });
    return barrier.ledgers_.emplace_back(shared<CallLedger>(barrier.post_, group, rank));
  }

  // The calls that `process` of `comm` has begun, once it has reached MPI_Finalize. Nothing until then, and
  // for a process that shares no barrier with this one.
  static std::optional<Vector<CallCount>> ask(MPI_Comm comm, int process) {
    auto& all = process_wide<All>();
    const std::lock_guard lock(all.mutex);
    for (const auto& barrier : all.barriers) {
      const int member = translate_process(comm, process, barrier->comm_);
      if (member != MPI_UNDEFINED) return barrier->ask(member);
    }
    return std::nullopt;
  }

 private:
  static constexpr int question_tag = 2;
  static constexpr int answer_tag = 3;
  static constexpr int notice_tag = 4;

  struct All {
    std::mutex mutex;
    Vector<std::shared_ptr<FinalizeBarrier>> barriers;  // MPI holds addresses inside them
  };
  struct Question {
    MPI_Request requests[2]{MPI_REQUEST_NULL, MPI_REQUEST_NULL};
    Vector<CallCount> answer = Vector<CallCount>(2 * Watchdog::counts_kept);

    bool is_answered() {
      int done = 0;
      HALOCLINE_MPI(MPI_Testall(2, requests, &done, MPI_STATUSES_IGNORE));
      return done != 0;
    }
  };

  static int bytes_of(const Vector<CallCount>& counts) {
    return static_cast<int>(counts.size() * sizeof(CallCount));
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
    auto& barriers = process_wide<All>().barriers;
    try {
      BeforeFinalize::run();
      const Vector<CallCount> counts = Watchdog::get()->call_counts();
      // The others may work on for long, and need the cores.
      for (; !barriers.empty() && !job_has_failed(); usleep(500))
        barriers.erase_if([&](const auto& barrier) { return barrier->advance(counts); });
    } catch (const std::exception& error) {
      log_line(error.what());
      abort_job();
    }
    return MPI_SUCCESS;
  }

  std::optional<Vector<CallCount>> ask(int process) {
    const bool is_new = questions_.find(process) == nullptr;
    Question& question = questions_[process];
    if (is_new) {
      HALOCLINE_MPI(MPI_Irecv(question.answer.data(), bytes_of(question.answer), MPI_BYTE, process,
                              answer_tag, comm_, &question.requests[0]));
      HALOCLINE_MPI(MPI_Isend(nullptr, 0, MPI_BYTE, process, question_tag, comm_, &question.requests[1]));
    }
    return question.is_answered() ? std::optional(question.answer) : std::nullopt;
  }

  void answer_questions(const Vector<CallCount>& counts) {
    int asked = 0;
    MPI_Status status;
    HALOCLINE_MPI(MPI_Iprobe(MPI_ANY_SOURCE, question_tag, comm_, &asked, &status));
    if (asked == 0) return;
    HALOCLINE_MPI(MPI_Recv(nullptr, 0, MPI_BYTE, status.MPI_SOURCE, question_tag, comm_, MPI_STATUS_IGNORE));
    HALOCLINE_MPI(MPI_Isend(counts.data(), bytes_of(counts), MPI_BYTE, status.MPI_SOURCE, answer_tag, comm_,
                            &answers_.emplace_back()));
  }

  // Returns whether all have arrived. A process enters once it has its answers, so no message is left over.
  bool advance(const Vector<CallCount>& counts) {
    answer_questions(counts);
    watch_the_others();
    for (const auto& ledger : ledgers_) ledger->poll();
    if (arrival_ == MPI_REQUEST_NULL) {
      for (auto& [process, question] : questions_) {
        if (!question.is_answered()) return false;
      }
      sums_ = {};
      for (const auto& ledger : ledgers_) {
        sums_[0] += ledger->balance();
        sums_[1] += ledger->unreported().empty() ? 0 : 1;
      }
      HALOCLINE_MPI(MPI_Iallreduce(MPI_IN_PLACE, sums_.data(), 2, MPI_INT64_T, MPI_SUM, comm_, &arrival_));
    }
    int done = 0;
    HALOCLINE_MPI(MPI_Test(&arrival_, &done, MPI_STATUS_IGNORE));
    const auto& [notices_on_their_way, mismatches] = sums_;
    if (done == 0 || notices_on_their_way != 0) return false;
    if (mismatches != 0) report_mismatches();
    HALOCLINE_MPI(MPI_Waitall(static_cast<int>(answers_.size()), answers_.data(), MPI_STATUSES_IGNORE));
    post_->close();
    return true;
  }

  [[noreturn]] void report_mismatches() const {
    for (const auto& ledger : ledgers_) {
      if (!ledger->unreported().empty()) throw Error(ledger->unreported());
    }
    // A process that knows the calls ends the job first.
    sleep(2);
    throw Error("other ranks have made different calls");
  }

  // A process may rightly work on for long, so only one that has failed, died or stopped ends the job.
  void watch_the_others() {
    // For a failure that all share, and some report before they exit.
    constexpr double patience_of_failed = 5;
    if (!clock_) clock_.emplace();
    const double timeout = group_->timeout;
    const double waited = clock_->seconds();
    const auto text = [&] {
      return cat(group_->name(), " has waited ", waited, " s for the other ranks at MPI_Finalize");
    };
    if (ExitStatus::get() != 0 && waited >= patience_of_failed) {
      log_line(cat(text(), ", and is exiting with status ", ExitStatus::get(), ", so the job is aborted"));
      abort_job(ExitStatus::get());
    }
    if (timeout <= 0) return;
    const double now = seconds_now();
    const NodeStatus& node = group_->node;
    if (node.is_open()) node.mine().is_finalizing = true;
    std::string silent;
    bool has_lost = false;
    for (const ProcessStatus& process : node) {
      if (process.silence(now) > RunningClock::longest_gap) silent += describe_silence(process, now);
      has_lost =
          has_lost || (waited > RunningClock::longest_gap && is_lost(process, node.mine(), now, timeout));
    }
    if (silent.empty()) all_responded_ = waited;
    if (has_lost || waited - all_responded_ >= timeout) throw TimeoutError(cat("timeout: ", text(), silent));
    if (waited >= std::min(timeout, time_to_warn()) && !std::exchange(warned_, true)) {
      log_line(cat("warning: ", text(), "\n  if it has returned early with an error, they may never come: ",
                   "throw past the Runtime, or call MPI_Abort"));
    }
  }

  // The value that main returns cannot be seen from here. A process that has come early is likelier to have
  // failed than one that waits with most of its node, so it speaks sooner. One process speaks for each node.
  [[nodiscard]] double time_to_warn() const {
    constexpr double if_early = 8;
    const NodeStatus& node = group_->node;
    const auto is_here = [](const ProcessStatus& process) { return process.is_finalizing.load(); };
    if (node.is_open() && std::any_of(node.begin(), &std::as_const(node.mine()), is_here)) return no_timeout;
    const auto here = std::count_if(node.begin(), node.end(), is_here);
    return here <= 1 || 2 * here <= node.end() - node.begin() ? if_early : Watchdog::first_warning;
  }

  std::shared_ptr<void> owner_;
  MPI_Comm comm_;
  std::shared_ptr<WatchGroup> group_;
  std::shared_ptr<NoticePost> post_;
  Vector<std::shared_ptr<CallLedger>> ledgers_;  // also of communicators that have been destroyed
  Map<int, Question> questions_;                 // by process
  Vector<MPI_Request> answers_;
  MPI_Request arrival_ = MPI_REQUEST_NULL;
  std::array<std::int64_t, 2> sums_{};
  std::optional<RunningClock> clock_;
  double all_responded_ = 0;
  bool warned_ = false;
};

}  // namespace halocline::detail
