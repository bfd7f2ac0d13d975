// Jobs that end in unusual ways.    usage: halocline-test-endings CASE
// Each case is a function below. `endings.sh` says what must come of it.
#include <halocline/halocline.hpp>

#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <ctime>
#include <functional>
#include <map>
#include <thread>

namespace {

namespace hc = halocline;

void say(const std::string& line) {
  // MPICH unbuffers the output, so puts would let another rank's line in before the newline.
  std::fputs((line + '\n').c_str(), stdout);
  std::fflush(stdout);
}

void say_ready() { say("ready at " + std::to_string(std::time(nullptr))); }

// A periodic line of cells whose values differ by cell and step. The last rank is the odd one.
struct Line {
  static constexpr int cells_each = 4;

  explicit Line(MPI_Comm of = MPI_COMM_WORLD) : comm(of) { step(); }

  void fill() {
    ++steps;
    std::vector<double> cells(cells_each + 2, -1);
    for (int i = 0; i < cells_each; ++i) cells[i + 1] = value(comm.rank() * cells_each + i);
    hc::copy(comm.device(), stream, cells, u.span());
    hc::synchronize(comm.device(), stream);
  }

  void check() {
    std::vector<double> cells(cells_each + 2);
    comm.synchronize(stream);
    hc::copy(comm.device(), stream, u.span(), cells);
    comm.synchronize(stream);
    if (cells.front() != value(comm.rank() * cells_each - 1) ||
        cells.back() != value((comm.rank() + 1) * cells_each)) {
      throw std::runtime_error("WRONG DATA");
    }
  }

  void step() {
    fill();
    halo.exchange(stream, u);
    check();
  }

  hc::Span<double> first_cell() { return u.span().subspan(0, 1); }

  [[nodiscard]] double value(int cell) const {
    const int all = cells_each * comm.size();
    return 1000.0 * steps + (cell + all) % all;
  }

  hc::Communicator comm;
  bool odd = comm.rank() == comm.size() - 1;
  hc::Grid<1> grid{comm, {.cells = cells_each * comm.size(), .periodic = {true}}};
  hc::Field<double, 1> u{grid};
  hc::OwnedStream stream{comm.device()};
  hc::Halo halo{grid, u, {.name = "line", .reverse = true}};
  int steps = 0;
};

// The odd rank returns before a call of the others.
void leave_before(const std::function<void(Line&, hc::AllReduce<double>&)>& call) {
  Line line;
  hc::AllReduce<double> sum(line.comm, 1);
  if (line.odd) return say_ready();
  call(line, sum);
  line.comm.synchronize(line.stream);
  say("finished");
}

void leave() {
  leave_before([](Line& line, auto&) { line.step(); });
}

void leave_sum() {
  leave_before([](Line& line, auto& sum) { sum.run(line.stream, line.first_cell(), line.first_cell()); });
}

void leave_set_up() {
  leave_before([](Line& line, auto&) { hc::Halo(line.grid, line.u); });
}

// Rank 0 has done its part and left, while the others wait for one that is only slow.
void leave_done() {
  Line line;
  if (line.comm.rank() == 2) sleep(3);
  line.step();
}

// Plays a launcher that is slow to read standard error, and drops the rest when the job is aborted.
void delay_errors() {
  std::array<int, 2> ends{};
  if (pipe(ends.data()) != 0) throw hc::Error("there is no pipe");
  std::thread([from = ends[0], to = dup(STDERR_FILENO)] {
    std::array<char, 4096> text{};
    for (ssize_t size = 0; (size = read(from, text.data(), text.size())) > 0;) {
      usleep(30000);
      if (write(to, text.data(), static_cast<std::size_t>(size)) < 0) return;
    }
  }).detach();
  dup2(ends[1], STDERR_FILENO);
}

void stop_at_end() {
  const Line line;
  delay_errors();
  if (!line.odd) return;
  say_ready();
  std::raise(SIGSTOP);
}

void slow_at_end() {
  if (Line().odd) sleep(4);
}

void direction() {
  Line line;
  say_ready();
  line.odd ? line.halo.accumulate(line.stream, hc::Op::sum, line.u) : line.halo.exchange(line.stream, line.u);
  line.comm.synchronize(line.stream);
}

void two_plans_crossed() {
  Line line;
  hc::Field<double, 1> v(line.grid);
  hc::Halo other(line.grid, v, {.name = "other"});
  say_ready();
  if (line.odd) other.exchange(line.stream, v);
  line.halo.exchange(line.stream, line.u);
  if (!line.odd) other.exchange(line.stream, v);
  line.comm.synchronize(line.stream);
  line.comm.barrier();
  say("finished");
}

// The same with a wait that the library does not see.
void crossed_in_own_wait() {
  Line line;
  hc::Field<double, 1> v(line.grid);
  hc::Halo other(line.grid, v, {.name = "other"});
  other.exchange(line.stream, v);
  line.step();
  say_ready();
  if (line.odd) other.exchange(line.stream, v);
  line.halo.exchange(line.stream, line.u);
  if (!line.odd) other.exchange(line.stream, v);
  hc::synchronize(line.comm.device(), line.stream);
  say("finished");
}

void selections_crossed() {
  Line line;
  hc::Field<double, 1> v(line.grid);
  const std::vector<hc::AnyField> both{line.u, v};
  hc::Halo halo(line.grid, both);
  const hc::Selection first{.fields = {true, false}};
  const hc::Selection second{.fields = {false, true}};
  halo.exchange(line.stream, both, first);
  halo.exchange(line.stream, both, second);
  say_ready();
  halo.exchange(line.stream, both, line.odd ? first : second);
  line.comm.synchronize(line.stream);
  say("finished");
}

// Three ranks wait in a circle, in two communicators. None of them is waited for by the one it waits for.
void circle() {
  Line line;
  const hc::Communicator host = line.comm.on_host();
  const int rank = host.rank();
  std::vector<double> value(1);
  std::vector<hc::Transfer> passes;
  for (int to = 0; to < 2; ++to) {
    std::vector<hc::Message> messages;
    if (rank == to) messages.push_back(hc::receive(value, {.from = to + 1}));
    if (rank == to + 1) messages.push_back(hc::send(value, {.to = to}));
    passes.emplace_back(host, messages);
  }
  say_ready();
  line.odd ? line.comm.barrier() : passes.at(static_cast<std::size_t>(rank)).exchange(line.stream);
  say("finished");
}

// Nothing after the slip looks at it but MPI_Finalize, when the communicator is gone.
void ops_at_end() {
  Line line;
  line.halo.accumulate(line.stream, line.odd ? hc::Op::max : hc::Op::sum, line.u);
}

// The ranks that keep to the usual Op make no further call into the library.
void ops_unheard() {
  Line line;
  say_ready();
  for (int step = 0; step < 6; ++step)
    line.halo.accumulate(line.stream, line.odd && step == 5 ? hc::Op::max : hc::Op::sum, line.u);
  if (line.odd) line.comm.synchronize(line.stream);
  MPI_Barrier(MPI_COMM_WORLD);
  say("finished");
}

// A surprising call is still under way, for a neighbour that is late, while another stream is synchronised.
void late_to_new_call() {
  Line line;
  const hc::OwnedStream other(line.comm.device());
  line.step();
  if (line.odd) sleep(3);
  line.halo.start_accumulate(line.stream, hc::Op::max, line.u);
  line.comm.synchronize(line.stream);
  line.halo.finish(line.stream);
  line.comm.synchronize(other);
  line.step();
}

// A loop that never synchronises through the library.
void ops_in_loop() {
  Line line;
  say_ready();
  for (int step = 0; step < 1000; ++step, usleep(10'000))
    line.halo.accumulate(line.stream, line.odd && step == 5 ? hc::Op::max : hc::Op::sum, line.u);
  say("finished");
}

// The odd rank writes its output, for longer than it takes the watchdog to warn or to give up a stopped rank.
// The others wait for it, and for each other in the next call.
void slow_output() {
  Line line;
  hc::AllReduce<double> sum(line.comm, 1);
  if (line.odd) sleep(23);
  line.step();
  sum.run(line.stream, line.first_cell(), line.first_cell());
}

void stop_in_loop() {
  Line line;
  if (line.odd) std::raise(SIGSTOP);
  line.step();
  say("finished");
}

// The others wait where no watchdog sees them.
void return_early() {
  if (!Line().odd) sleep(10);
}

void slow_agreement() {
  const Line line;
  line.comm.collectively([&] {
    if (line.odd) throw hc::Error("the real cause");
    sleep(5);
    say("the slow rank arrives");
  });
}

// The others never start the exchange, and wait where no watchdog sees them.
void throw_alone() {
  Line line;
  if (!line.odd) MPI_Barrier(MPI_COMM_WORLD);
  say_ready();
  line.halo.start(line.stream, line.u);
  throw std::runtime_error("the real cause");
}

void nccl_fails_on_one() {
  int process = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &process);
  if (process == 1) setenv("NCCL_NET", "none-of-that-name", 1);
  if (process == 1) say_ready();
  const Line line;
  say("finished");
}

// All processes are stopped for $SUSPENSION seconds, as by a scheduler, with rank 0 one exchange ahead.
void suspend() {
  Line line;
  line.fill();
  if (line.comm.rank() == 0) line.halo.start(line.stream, line.u);
  MPI_Barrier(MPI_COMM_WORLD);
  usleep(200'000);
  const std::string wake = "(sleep $SUSPENSION; kill -CONT " + std::to_string(getpid()) + ") &";
  if (std::system(wake.c_str()) == 0) std::raise(SIGSTOP);  // NOLINT(bugprone-command-processor)
  if (line.comm.rank() != 0) line.halo.start(line.stream, line.u);
  line.halo.finish(line.stream);
  line.check();
  line.step();
}

// The watchdog looks at the exchanges ten times a second meanwhile.
void keep_going() {
  Line line;
  const double start = MPI_Wtime();
  for (int stop = 0; stop == 0; MPI_Bcast(&stop, 1, MPI_INT, 0, MPI_COMM_WORLD)) {
    for (int i = 0; i < 2000; ++i) line.halo.exchange(line.stream, line.u);
    stop = MPI_Wtime() - start > 20 ? 1 : 0;
  }
  line.step();
}

// The cases below start MPI themselves.

void after_finalize() {
  Line line;
  hc::AllReduce<double> sum(line.comm, 1);
  MPI_Finalize();
  const std::function<void()> calls[] = {[&] { line.step(); },
                                         [&] { sum.run(line.stream, line.first_cell(), line.first_cell()); },
                                         [&] { line.comm.barrier(); }, [&] { hc::Halo(line.grid, line.u); }};
  for (const auto& call : calls) {
    try {
      call();
      throw std::runtime_error("a call after MPI_Finalize was taken");
    } catch (const hc::UsageError& error) {
      say(error.what());
    }
  }
  line.comm.synchronize(line.stream);
}

// Process 0 never uses the library. The others form two parts, and then one, each with a Runtime.
void parts() {
  int process = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &process);
  for (const int color : {process % 2, 0}) {
    MPI_Comm part = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, process == 0 ? MPI_UNDEFINED : color, 0, &part);
    if (part == MPI_COMM_NULL) continue;
    const hc::Runtime runtime(part);
    Line(part).step();
    MPI_Comm_free(&part);
  }
  MPI_Finalize();
}

void direction_without_runtime() {
#if HALOCLINE_HAS_CUDA
  int process = 0;
  int gpus = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &process);
  if (cudaGetDeviceCount(&gpus) == cudaSuccess) cudaSetDevice(process % gpus);
#endif
  direction();
  MPI_Finalize();
}

// The Runtime's destructor runs inside exit(), and would wait for the others there.
void exit_with_error() {
  static const hc::Runtime runtime;
  const Line line;
  say_ready();
  if (line.odd) std::exit(3);  // NOLINT(concurrency-mt-unsafe)
  MPI_Barrier(MPI_COMM_WORLD);
  say("finished");
}

void leave_without_runtime() {
  leave();
  // Open MPI's launcher may crash if a job fails while a process is inside MPI_Finalize.
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
}

}  // namespace

int main(int argc, char** argv) try {
  using Cases = std::map<std::string, void (*)()>;
  const Cases with_runtime{{"leave", leave},
                           {"leave-sum", leave_sum},
                           {"leave-set-up", leave_set_up},
                           {"leave-done", leave_done},
                           {"stop-at-end", stop_at_end},
                           {"slow-at-end", slow_at_end},
                           {"direction", direction},
                           {"two-plans-crossed", two_plans_crossed},
                           {"crossed-in-own-wait", crossed_in_own_wait},
                           {"selections-crossed", selections_crossed},
                           {"circle", circle},
                           {"ops-at-end", ops_at_end},
                           {"ops-unheard", ops_unheard},
                           {"late-to-new-call", late_to_new_call},
                           {"ops-in-loop", ops_in_loop},
                           {"slow-output", slow_output},
                           {"stop-in-loop", stop_in_loop},
                           {"return-early", return_early},
                           {"slow-agreement", slow_agreement},
                           {"throw-alone", throw_alone},
                           {"nccl-fails-on-one", nccl_fails_on_one},
                           {"suspend", suspend},
                           {"keep-going", keep_going}};
  const Cases with_own_mpi{{"after-finalize", after_finalize},
                           {"parts", parts},
                           {"direction-without-runtime", direction_without_runtime},
                           {"leave-without-runtime", leave_without_runtime}};
  const std::string name = argc == 2 ? argv[1] : "";
  if (name == "exit-with-error") {
    exit_with_error();
  } else if (with_own_mpi.contains(name)) {
    MPI_Init(&argc, &argv);
    with_own_mpi.at(name)();
  } else {
    const hc::Runtime runtime(argc, argv);
    with_runtime.at(name)();
  }
  say("ended well");
} catch (const std::exception& error) {
  std::fprintf(stderr, "caught: %s\n", error.what());
  return 1;
}
