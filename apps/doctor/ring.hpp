// Each rank sends to both of its neighbours.
#pragma once

#include <halocline/core/buffer.hpp>
#include <halocline/detail/context/context.hpp>
#include <halocline/plan/transfer.hpp>

#include <algorithm>
#include <string>
#include <vector>

namespace hc = halocline;

namespace doctor {

class Ring {
 public:
  Ring(hc::Communicator comm, hc::Transport transport, std::int64_t bytes)
      : comm_(std::move(comm)),
        words_(static_cast<std::size_t>(bytes) / sizeof(Word)),
        transfer_(make(transport)) {}

  /// Collective. Throws SetupError on all ranks if any gets other data than were sent.
  void check(int round) {
    for (int local = 0; local < comm_.local_size(); ++local) {
      std::vector<Word> words = pattern(comm_.rank(local), rightward, round);
      for (const Word word : pattern(comm_.rank(local), leftward, round)) words.push_back(word);
      outgoing_[local].assign(streams_[local], words);
    }
    transfer_.exchange(streams_);
    comm_.synchronize(streams_);
    std::string error;
    for (int local = 0; local < comm_.local_size(); ++local) {
      const std::vector<Word> words = incoming_[local].to_host(streams_[local]);
      for (const int direction : {rightward, leftward}) {
        const int sender = neighbour(local, 1 - direction);
        const std::vector<Word> expected = pattern(sender, direction, round);
        if (std::equal(expected.begin(), expected.end(), &words[direction * words_])) continue;
        error = hc::detail::cat("rank ", comm_.rank(local), " got wrong data from rank ", sender,
                                " in a message of ", words_ * sizeof(Word), " bytes");
      }
    }
    comm_.agree(error);
  }

  /// Collective. Seconds for one exchange on the slowest rank.
  double time(int repeats) {
    comm_.barrier();
    const double start = MPI_Wtime();
    for (int i = 0; i < repeats; ++i) transfer_.exchange(streams_);
    comm_.synchronize(streams_);
    return hc::detail::context_of(comm_)->group.max((MPI_Wtime() - start) / repeats);
  }

  [[nodiscard]] hc::Transfer& transfer() { return transfer_; }
  [[nodiscard]] const hc::Streams& streams() const { return streams_; }

 private:
  using Word = std::uint64_t;
  static constexpr int rightward = 0;
  static constexpr int leftward = 1;

  [[nodiscard]] int neighbour(int local, int direction) const {
    return (comm_.rank(local) + (direction == rightward ? 1 : comm_.size() - 1)) % comm_.size();
  }

  // Differs by sender, direction and round, so that swapped or stale data show.
  [[nodiscard]] std::vector<Word> pattern(int sender, int direction, int round) const {
    std::vector<Word> words(words_);
    const Word label = (static_cast<Word>(sender) << 8U) + static_cast<Word>((2 * round) + direction + 1);
    for (std::size_t i = 0; i < words_; ++i) words[i] = (label << 32U) + i;
    return words;
  }

  hc::Transfer make(hc::Transport transport) {
    std::vector<hc::Message> messages;
    comm_.collectively([&] {
      for (int local = 0; local < comm_.local_size(); ++local) {
        streams_.push_back(owned_streams_.emplace_back(comm_.device(local)));
        Word* const out = outgoing_.emplace_back(comm_.device(local), 2 * words_).data();
        Word* const in = incoming_.emplace_back(comm_.device(local), 2 * words_).data();
        const int me = comm_.rank(local);
        for (const int direction : {rightward, leftward}) {
          const std::size_t at = direction * words_;
          messages.push_back(
              hc::send(hc::Span<Word>(out + at, words_), {.from = me, .to = neighbour(local, direction)}));
          messages.push_back(hc::receive(hc::Span<Word>(in + at, words_),
                                         {.from = neighbour(local, 1 - direction), .to = me}));
        }
      }
    });
    return {comm_, messages, {.name = "ring", .transport = transport}};
  }

  hc::Communicator comm_;
  std::size_t words_;
  std::vector<hc::OwnedStream> owned_streams_;
  hc::Streams streams_;
  std::vector<hc::Buffer<Word>> outgoing_;
  std::vector<hc::Buffer<Word>> incoming_;
  hc::Transfer transfer_;
};

}  // namespace doctor
