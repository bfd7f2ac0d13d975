// An application that swaps, resizes, migrates, replans, captures, launches and changes streams at random.
// Whatever it then runs must give the right data or an error, and no error once it has been set up anew.
#include "streams.hpp"

#include <functional>

namespace testing {
namespace {

// All ranks draw the same moves and have arrays of one size, so they all refuse or all run.
class RandomUse {
 public:
  RandomUse(unsigned seed, hc::Transport transport)
      : random_(seed), options_{.transport = transport}, obstacle_(transport) {}

  void move() {
    switch (below(14)) {
      case 0:
        return std::swap(a_, b_);
      case 1:
        return std::swap(u_, v_);
      case 2:
        return resize();
      case 3:
        return migrate();
      case 4:
        return replace();
      case 5:
        return set_up(below(kinds));
      case 6:
        return capture(below(kinds));
      case 7:
      case 8:
        return launch();
      case 9:
        return change_stream();
      case 10:
        return overtake();
      default:
        return run(below(kinds));
    }
  }

  int right_results = 0;
  int refusals = 0;

 private:
  enum Kind : std::uint8_t { transfer, index_halo, listed_halo, fold, halo, kinds };

  int below(int end) { return static_cast<int>(random_() % static_cast<unsigned>(end)); }
  [[nodiscard]] hc::Stream stream() const { return stream_.get(); }
  [[nodiscard]] std::size_t size() const { return a_.size(); }

  std::vector<hc::Message> ring_messages() {
    return {hc::send(a_, {.to = right()}), hc::receive(b_, {.from = left()})};
  }
  std::vector<hc::Message> fold_messages() {
    return {hc::send(u_.view(), {0, 1}, {.to = right()}), hc::receive(v_.view(), {-1, 0}, {.from = left()})};
  }

  // Mostly within the capacity, and now and then past the size at which peer stops sending packets.
  void resize() {
    const auto size = static_cast<std::size_t>(below(8) == 0 ? 60'000 + 2 * below(9) : 2 + 2 * below(12));
    a_.resize(stream(), size);
    b_.resize(stream(), size);
  }

  void replace() {
    if (below(2) == 0) {
      b_ = hc::Buffer<double>(world().device(), size());
    } else {
      u_ = hc::Field<double, 1>(grid_);
    }
  }

  void change_stream() {
    stream_.reset();
    stream_ = new_stream();
  }

  void set_up(int kind) {
    if (kind == transfer) ring_.replan(ring_messages());
    if (kind == fold) fold_.replan(fold_messages());
    if (kind != index_halo && kind != listed_halo) return;
    const hc::IndexMap map = ring_map(size() / 2, turns_[kind] = static_cast<std::size_t>(below(5)));
    kind == index_halo ? mesh_.replan(map, a_) : listed_.replan(map, list_ = {b_});
  }

  void queue(int kind, hc::Stream on) {
    if (kind == transfer) ring_.exchange(on);
    if (kind == index_halo) mesh_.exchange(on, a_);
    if (kind == listed_halo) listed_.exchange(on, list_);
    if (kind == fold) fold_.exchange(on);
    if (kind != halo) return;
    halo_.start(on, u_);
    halo_.finish(on);
  }

  // Whether `work` ran. It must then have done what `kind` does to the arrays that the variables hold now.
  bool is_right_or_refused(int kind, const std::function<void()>& work) {
    const int step = step_ += 4;
    int offset = 0;
    for (const hc::Span<double> array : {a_.span(), b_.span(), u_.span(), v_.span()})
      stamp(stream(), array, step + offset++);
    try {
      work();
    } catch (const hc::UsageError&) {
      ++refusals;
      return false;
    }
    CAPTURE(kind);
    const auto holds = [&](hc::Span<const double> array, const Doubles& wanted) {
      return get(stream(), array) == wanted;
    };
    if (kind == transfer) REQUIRE(holds(b_, pattern<double>(size(), left(), step)));
    if (kind == index_halo) REQUIRE(holds(a_, after_ring_map(size(), turns_[kind], step)));
    if (kind == listed_halo) REQUIRE(holds(b_, after_ring_map(size(), turns_[kind], step + 1)));
    if (kind == fold) REQUIRE(get(stream(), v_.span())[0] == pattern<double>(2, left(), step + 2)[1]);
    if (kind == halo) REQUIRE(holds(u_.span(), after_line_halo(step + 2)));
    ++right_results;
    return true;
  }

  void run(int kind) {
    const auto work = [&] { queue(kind, stream()); };
    if (is_right_or_refused(kind, work) || below(3) == 0) return;
    set_up(kind);
    REQUIRE(is_right_or_refused(kind, work));
  }

  // A second swap brings the fields back. A single one must be refused.
  void capture(int kind) {
    if (!halo_.info().capturable || !ring_.info().capturable || !mesh_.info().capturable) return;
    const int swaps = below(3);
    set_up(kind);
    graph_.reset();
    captured_ = kind;
    const bool ran = is_right_or_refused(kind, [&] {
      graph_ = hc::Graph::capture(world().device(), stream(), [this, kind, swaps] {
        queue(kind, stream());
        for (int i = 0; i < swaps; ++i) std::swap(u_, v_);
      });
      graph_->launch(stream());
    });
    REQUIRE(ran == (swaps != 1));
    if (!ran) graph_.reset();
  }

  void launch() {
    if (graph_) is_right_or_refused(captured_, [&] { graph_->launch(stream()); });
  }

  void migrate() {
    const bool replans = below(3) > 0;
    if (replans) {
      std::vector<int> destinations(size(), world().rank());
      leaving_ = static_cast<std::size_t>(below(static_cast<int>(size()) + 1));
      std::fill_n(destinations.begin(), leaving_, right());
      migration_.replan(destinations);
    }
    stamp(stream(), a_, ++step_);
    try {
      migration_.exchange(stream(), a_);
    } catch (const hc::UsageError&) {
      REQUIRE(!replans);
      ++refusals;
      return;
    }
    Doubles wanted = pattern<double>(size(), world().rank(), step_);
    if (world().size() > 1) {
      wanted.erase(wanted.begin(), wanted.begin() + static_cast<std::ptrdiff_t>(leaving_));
      for (const double arrived : pattern<double>(leaving_, left(), step_)) wanted.push_back(arrived);
    }
    REQUIRE((get(stream(), a_) == wanted));
    ++right_results;
  }

  // The second exchange is on a new stream, while the first is held up on one that has been destroyed.
  void overtake() {
    stamp(stream(), u_.span(), ++step_);
    stamp(stream(), v_.span(), ++step_);
    obstacle_.queue(stream(), 2);
    halo_.exchange(stream(), u_);
    change_stream();
    halo_.exchange(stream(), v_);
    REQUIRE(get(stream(), v_.span()) == after_line_halo(step_));
    REQUIRE(get(stream(), u_.span()) == after_line_halo(step_ - 1));
    ++right_results;
  }

  std::mt19937 random_;
  hc::PlanOptions options_;
  int step_ = 0;
  std::shared_ptr<CUstream_st> stream_ = new_stream();
  Obstacle obstacle_;
  hc::Grid<1> grid_ = line();
  hc::Buffer<double> a_{world().device(), 8};
  hc::Buffer<double> b_{world().device(), 8};
  hc::Field<double, 1> u_{grid_};
  hc::Field<double, 1> v_{grid_};
  std::vector<hc::AnySpan> list_{b_};
  std::size_t turns_[kinds]{};
  std::size_t leaving_ = 0;
  hc::Transfer ring_{world(), ring_messages(), options_};
  hc::Transfer fold_{world(), fold_messages(), options_};
  hc::IndexHalo<double> mesh_{ring_map(4), a_, options_};
  hc::AnyIndexHalo listed_{ring_map(4), list_, options_};
  hc::Halo halo_{grid_, u_, options_};
  hc::Migration<double> migration_{world(), std::vector(8, world().rank()), options_};
  std::optional<hc::Graph> graph_;
  int captured_ = 0;
};

}  // namespace

// HALOCLINE_TEST_SEQUENCES is the number of seeds.
TEST_CASE("Random use gives the right data or an error", "[random-use]") {
  constexpr int moves = 150;
  const hc::Transport transport = each_transport();
  const int seeds = std::stoi(hc::detail::env("HALOCLINE_TEST_SEQUENCES").value_or("3"));
  for (int seed = 1; seed <= seeds; ++seed) {
    RandomUse use(static_cast<unsigned>(100 * seed) + static_cast<unsigned>(transport), transport);
    for (int move = 0; move < moves; ++move) {
      CAPTURE(seed, move);
      use.move();
    }
    CHECK(use.right_results > moves / 5);
    CHECK(use.refusals > 3);
  }
}

}  // namespace testing
