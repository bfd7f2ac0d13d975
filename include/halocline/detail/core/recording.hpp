// What the function of a Graph uses and changes, as the library's calls inside it report.
#pragma once

#include <halocline/detail/core/gpu.hpp>
#include <halocline/detail/core/tenure.hpp>
#include <halocline/detail/core/words.hpp>

#include <memory>

namespace halocline::detail {

// A plan's part in one graph.
class CapturedPlan : Immovable {
 public:
  virtual ~CapturedPlan() = default;
  [[nodiscard]] virtual const void* runner() const = 0;

  // Throws if the graph cannot run now.
  virtual void check() const = 0;
  // Before each launch, for each of the plan's captured calls. `number` counts those from 0.
  virtual void count_call(std::size_t number) const = 0;
  // Around each launch, with the graph's GPU current.
  virtual void enter(gpu::StreamHandle stream, gpu::StreamId id) const = 0;
  virtual void leave(gpu::StreamHandle stream, gpu::StreamId id) const = 0;
};

// Bookkeeping on the host that a launch repeats, before it has counted or queued anything.
template <class Step>
class CapturedStep final : public CapturedPlan {
 public:
  explicit CapturedStep(Step step) : step_(std::move(step)) {}
  [[nodiscard]] const void* runner() const override { return this; }
  void check() const override { step_(); }
  void count_call(std::size_t /*number*/) const override {}
  void enter(gpu::StreamHandle /*stream*/, gpu::StreamId /*id*/) const override {}
  void leave(gpu::StreamHandle /*stream*/, gpu::StreamId /*id*/) const override {}

 private:
  Step step_;
};

struct CapturedCall {
  const CapturedPlan* plan;
  std::size_t number;
};

// While it exists, it is the current() one of its thread.
class Recording : Immovable {
 public:
  enum class Mode {
    capture,       // on a GPU
    first_launch,  // on the CPU, where each launch runs the function
    later_launch,  // which need not find the memory again
  };

  Recording(gpu::StreamHandle captured, Mode of_graph);
  ~Recording();

  // Null outside the function of a Graph.
  static Recording* current();

  // For work that is queued with these arguments, and so would be captured with their addresses.
  template <class... Arguments>
  static void note(const Arguments&... arguments) {
    Recording* const recording = current();
    if (recording == nullptr || recording->mode == Mode::later_launch) return;
    (recording->note_addresses(bytes_of_object(arguments)), ...);
  }

  // For work that is not being captured. In the function of a Graph on a GPU it would run once, and in no
  // launch.
  static void expect_no_capture(const std::string& what) {
    const Recording* const recording = current();
    if (recording == nullptr || recording->mode != Mode::capture) return;
    misuse(what,
           " runs on the CPU or on a stream outside the capture, so the Graph would not repeat it: give it ",
           "the Graph's stream, or call it beside launch()");
  }

  // Calls `step` when the present call's work is queued: now, or in each launch of the Graph that captures
  // it.
  template <class Step>
  static void with_each_run(Step step) {
    Recording* const recording = current();
    if (recording == nullptr || recording->mode != Mode::capture) return step();
    recording->plans.push_back(shared<CapturedStep<Step>>(std::move(step)));
  }

  gpu::StreamHandle stream;
  Mode mode;
  Claims used;
  Claims swapped;  // with the holders that they had before
  Vector<std::shared_ptr<CapturedPlan>> plans;
  Vector<CapturedCall> calls;  // of all plans, in the order of the capture

 private:
  void note_addresses(Span<const std::byte> object);

  Recording* outer_ = current();
};

}  // namespace halocline::detail
