// Set-up messages between processes that know each other, with no collective. Any of them may give up at any
// point: its neighbours then find its farewell in place of their next message, and give up too.
#pragma once

#include <halocline/detail/core/function_ref.hpp>

#include <halocline/detail/mpi/setup_message.hpp>

namespace halocline::detail {

// Thrown to give up.
struct Retreat {};

class Neighbourhood : Immovable {
 public:
  using Wait = FunctionRef<void(FunctionRef<bool()> done)>;

  // Each of `processes` lists this one too, and this one may be among them.
  Neighbourhood(MPI_Comm comm, int tag, Vector<int> processes, Wait wait)
      : comm_(comm), tag_(tag), processes_(std::move(processes)), has_left_(processes_.size()), wait_(wait) {}

  [[nodiscard]] const Vector<int>& processes() const { return processes_; }

  // Gives each process one of `letters`, none of which is empty, and returns theirs.
  Vector<SetupMessage> trade(Vector<SetupMessage> letters) {
    for (std::size_t i = 0; i < processes_.size(); ++i) send(i, std::move(letters[i].bytes));
    for (std::size_t i = 0; i < processes_.size(); ++i) {
      letters[i] = {.bytes = receive(i)};
      if (has_left_[i] != 0) throw Retreat{};
    }
    return letters;
  }

  // Afterwards no message is on its way.
  void leave() {
    for (std::size_t i = 0; i < processes_.size(); ++i) send(i, {});
    for (std::size_t i = 0; i < processes_.size(); ++i) {
      while (has_left_[i] == 0) receive(i);
    }
    wait_([&] {
      int done = 0;
      HALOCLINE_MPI(
          MPI_Testall(static_cast<int>(requests_.size()), requests_.data(), &done, MPI_STATUSES_IGNORE));
      return done != 0;
    });
  }

 private:
  void send(std::size_t to, Vector<char> bytes) {
    if (bytes.size() > INT32_MAX) throw Retreat{};
    const Vector<char>& kept = sent_.push_back(std::move(bytes));
    HALOCLINE_MPI(MPI_Isend(kept.data(), static_cast<int>(kept.size()), MPI_BYTE, processes_[to], tag_, comm_,
                            &requests_.emplace_back()));
  }

  Vector<char> receive(std::size_t from) {
    MPI_Status status;
    wait_([&] {
      int waiting = 0;
      HALOCLINE_MPI(MPI_Iprobe(processes_[from], tag_, comm_, &waiting, &status));
      return waiting != 0;
    });
    Vector<char> bytes = receive_probed(comm_, status);
    has_left_[from] = bytes.empty() ? 1 : 0;
    return bytes;
  }

  MPI_Comm comm_;
  int tag_;
  Vector<int> processes_;
  Vector<char> has_left_;
  Wait wait_;
  Vector<Vector<char>> sent_;
  Vector<MPI_Request> requests_;
};

}  // namespace halocline::detail
