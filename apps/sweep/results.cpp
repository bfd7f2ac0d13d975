#include "results.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "common/distinct_files.hpp"
#include "common/file.hpp"
#include "common/heat_map.hpp"
#include "common/host_memory.hpp"
#include "common/npy.hpp"
#include "common/report.hpp"
#include "common/text.hpp"

namespace sweep {
namespace {

using Angles = halocline::Span<const double>;

// The grid point nearest to a pixel of a logarithmic axis.
std::int64_t nearest_point(const Range& range, int pixel) {
  if (range.count == 1) return 0;
  const double value =
      range.first * std::pow(range.last / range.first, pixel / (common::heat_map_pixels - 1.0));
  return std::llround((value - range.first) / range.step());
}

common::Axis log_axis(const char* label, const Range& range) {
  return {label, range.first, range.count > 1 ? range.last : range.first, common::Scale::log};
}

void plot(const std::string& path, const Table& table, Angles angles) {
  std::vector<double> pixels;
  for (int y = 0; y < common::heat_map_pixels; ++y) {
    const std::int64_t row = nearest_point(table.masses, y) * table.impacts.count;
    for (int x = 0; x < common::heat_map_pixels; ++x)
      pixels.push_back(angles[row + nearest_point(table.impacts, x)]);
  }
  common::write_heat_map(path, {.values = pixels,
                                .rows = common::heat_map_pixels,
                                .columns = common::heat_map_pixels,
                                .title = "Deflection of light (rad)",
                                .x = log_axis("Impact parameter (m)", table.impacts),
                                .y = log_axis("Mass (kg)", table.masses),
                                .scale = common::Scale::log});
}

struct Comparison {
  double seconds = 0;
  double difference = 0;  // the largest, relative
};

// The same loop on one core, into memory that has been touched.
Comparison compare_with_cpu(const Table& table, Angles angles) {
  std::vector<double> own(angles.size());
  const auto start = std::chrono::steady_clock::now();
  compute_rows(halocline::Device::cpu(), {}, table, 0, own);
  Comparison result{.seconds =
                        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count()};
  for (std::size_t i = 0; i < own.size(); ++i) {
    const double difference = std::abs(angles[i] / own[i] - 1);
    constexpr double rounding = 1e-14;
    if (!(difference < rounding)) {
      throw halocline::Error(
          common::cat("element ", i, " is ", angles[i], " from the workers, but ", own[i], " on the CPU"));
    }
    result.difference = std::max(result.difference, difference);
  }
  return result;
}

}  // namespace

Settings::Settings(common::CommandLine& line) {
  constexpr common::Limits points{.min = 1, .max = 1e9};
  line.option("--masses", table.masses.count, "Points from 1e30 to 1e33 kg", points);
  line.option("--impacts", table.impacts.count, "Points from 1e9 to 1e12 m", points);
  line.text("--output", output, "F.npy", "Write the angles in radians, with shape (masses, impacts)");
  line.text("--plot", plot, "F.png", "Draw them on logarithmic scales");
  line.flag("--compare-cpu", compare_cpu,
            "Repeat the work on one core, check the result and report the speed-up");
}

std::string objection_to(const Settings& settings) {
  constexpr double gib = 1 << 30;
  const Table& table = settings.table;
  // Workers on the same host hold a copy too, in their own arrays or on the way from their GPUs.
  const double copies = settings.compare_cpu ? 3 : 2;
  const double needed =
      copies * sizeof(double) * static_cast<double>(table.masses.count * table.impacts.count) / gib;
  const double memory = common::available_host_bytes() / gib;
  if (needed > memory) {
    return common::cat("a grid of ", table.masses.count, " x ", table.impacts.count, " needs up to ", needed,
                       " GiB of memory on the coordinator's host, which has ", memory);
  }
  try {
    common::check_distinct({}, {{"--output", settings.output}, {"--plot", settings.plot}});
    common::check_writable(settings.output);
    common::check_plottable(settings.plot);
  } catch (const halocline::Error& error) {
    return error.what();
  }
  return {};
}

void present(const Settings& settings, const Job& job, Timing timing, Angles angles, bool json) {
  const Table& table = settings.table;
  const Comparison cpu = settings.compare_cpu ? compare_with_cpu(table, angles) : Comparison{};
  const auto output = [&] {
    if (settings.output.empty()) return;
    common::write_npy(settings.output, {table.masses.count, table.impacts.count},
                      std::span(angles.data(), angles.size()));
  };
  const auto picture = [&] {
    if (!settings.plot.empty()) plot(settings.plot, table, angles);
  };
  common::write_each({output, picture});

  common::Report report;
  report.set("workers", job.workers);
  report.set("seconds", timing.seconds);
  report.set("compute_seconds", timing.compute_seconds);
  report.set("masses", table.masses.count);
  report.set("impacts", table.impacts.count);
  report.set("device", job.device);
  report.set("transport", job.transport);
  std::FILE* const out = json ? stderr : stdout;
  std::fprintf(out, "%lld x %lld angles, workers %d, device %s, transport %s\n",
               static_cast<long long>(table.masses.count), static_cast<long long>(table.impacts.count),
               job.workers, job.device.c_str(), job.transport.c_str());
  std::fprintf(out, "Computed in %.3g s, and collected after %.3g s\n", timing.compute_seconds,
               timing.seconds);
  if (settings.compare_cpu) {
    report.set("cpu_seconds", cpu.seconds);
    report.set("speedup", cpu.seconds / timing.seconds);
    report.set("compute_speedup", cpu.seconds / timing.compute_seconds);
    report.set("cpu_difference", cpu.difference);
    std::fprintf(
        out, "One core takes %.3g s: a speed-up of %.3g for the computation, and %.3g with the collection\n",
        cpu.seconds, cpu.seconds / timing.compute_seconds, cpu.seconds / timing.seconds);
  }
  if (json) report.print();
}

}  // namespace sweep
