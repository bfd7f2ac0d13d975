// halocline-scaling: what the latency and bandwidth model predicts for halocline-jacobi. It measures nothing.
#include <algorithm>
#include <cstdio>
#include <vector>

#include "common/guarded_main.hpp"
#include "common/report.hpp"
#include "common/text.hpp"
#include "jacobi/model.hpp"
#include "jacobi/options.hpp"

namespace jacobi {
namespace {

struct Question {
  ProblemFlags flags{.nx = 16384, .ny = 16384};
  int max_ranks = 4096;
  int ranks_per_gpu = 1;
  bool weak = false;
  int depth = 0;
  double latency_us = 20;
  double link_gb_per_s = 25;
  double memory_gb_per_s = Processor::h200().memory_bandwidth / 1e9;
  double updates_per_ns = Processor::h200().update_rate / 1e9;

  void add_to(common::CommandLine& line) {
    constexpr common::Limits rate{1e-6, 1e9};
    flags.add_to(line);
    line.option("--max-ranks", max_ranks, "Predict for 1, 2, 4, ... ranks, up to this", {1, 1 << 20});
    line.option("--ranks-per-gpu", ranks_per_gpu, "Ranks that share the rates of one GPU", {1, 1024});
    line.flag("--weak", weak, "--nx and --ny are for one rank, and the grid grows with the job");
    line.option("--depth", depth, "Iterations for each exchange; the best by default", {1, max_depth});
    line.option("--link-latency-us", latency_us, "The time of a small exchange", {0, 1e9});
    line.option("--link-gb-per-s", link_gb_per_s, "The rate at which one rank sends", rate);
    line.option("--memory-gb-per-s", memory_gb_per_s, "Bytes read and written by a copy", rate);
    line.option("--updates-per-ns", updates_per_ns, "Float cells of laplace-strip, at depth 8", rate);
  }
};

struct Curve {
  std::vector<std::int64_t> ranks;
  std::vector<std::int64_t> depth;
  std::vector<double> ms;
  std::vector<double> ms_at_depth_1;
  std::vector<double> efficiency;
};

Curve predict(const Question& question) {
  Processor gpu = Processor::h200();
  gpu.memory_bandwidth = question.memory_gb_per_s * 1e9;
  gpu.update_rate = question.updates_per_ns * 1e9;
  const Link link{.latency = question.latency_us * 1e-6, .bandwidth = question.link_gb_per_s * 1e9};
  Problem problem = question.flags.problem();
  Curve curve;
  for (int count = 1; count <= question.max_ranks; count *= 2) {
    // The grid doubles along y and x in turn.
    if (question.weak && count > 1) (curve.ranks.size() % 2 == 1 ? problem.ny : problem.nx) *= 2;
    const Processor processor = gpu.shared_by(std::min(count, question.ranks_per_gpu));
    const hc::Index<2> ranks = choose_ranks(problem, count);
    if (question.depth > depth_limit(problem, ranks)) {
      common::misuse("--depth ", question.depth, " is more than the blocks of ", count, " ranks can supply");
    }
    const int depth = question.depth > 0 ? question.depth : best_depth(problem, ranks, processor, link);
    curve.ranks.push_back(count);
    curve.depth.push_back(depth);
    curve.ms.push_back(1e3 * seconds_per_iteration(problem, ranks, depth, processor, link));
    curve.ms_at_depth_1.push_back(1e3 * seconds_per_iteration(problem, ranks, 1, processor, link));
    curve.efficiency.push_back(curve.ms.front() / curve.ms.back() / (question.weak ? 1 : count));
  }
  return curve;
}

void print_json(const Curve& curve) {
  common::Report report;
  report.set("modelled", true);
  report.set("ranks", curve.ranks);
  report.set("depth", curve.depth);
  report.set("ms_per_iteration", curve.ms);
  report.set("ms_per_iteration_at_depth_1", curve.ms_at_depth_1);
  report.set("efficiency", curve.efficiency);
  report.print();
}

void print_table(const Question& question, const Curve& curve) {
  std::printf("Modelled, not measured: %s scaling over a link of %g us and %g GB/s\n",
              question.weak ? "weak" : "strong", question.latency_us, question.link_gb_per_s);
  std::printf("%8s %6s %13s %11s %14s\n", "ranks", "depth", "ms/iteration", "efficiency", "ms at depth 1");
  for (std::size_t i = 0; i < curve.ranks.size(); ++i) {
    std::printf("%8lld %6lld %13.3g %10.0f%% %14.3g\n", static_cast<long long>(curve.ranks[i]),
                static_cast<long long>(curve.depth[i]), curve.ms[i], 100 * curve.efficiency[i],
                curve.ms_at_depth_1[i]);
  }
}

}  // namespace
}  // namespace jacobi

int main(int argc, char** argv) {
  common::CommandLine line("halocline-scaling",
                           "Models how halocline-jacobi scales. The rates default to an H200's.", false);
  try {
    jacobi::Question question;
    question.add_to(line);
    if (const std::string help = line.parse(argc, argv); !help.empty()) return common::print_once(help);
    const jacobi::Curve curve = predict(question);
    if (line.json()) {
      print_json(curve);
    } else {
      print_table(question, curve);
    }
    return 0;
  } catch (...) {
    return common::report_early_failure(line.program());
  }
}
