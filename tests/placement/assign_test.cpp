#include <halocline/detail/core/text.hpp>
#include <halocline/detail/placement/assign.hpp>
#include <halocline/detail/placement/environment.hpp>

#include <catch2/catch_test_macros.hpp>

#include <algorithm>
#include <random>

namespace halocline::detail {
namespace {

// One letter a GPU and one word a process, with "-" for none.
std::string assigned(const std::string& node, int gpus_per_process) {
  std::vector<Candidates> processes;
  for (const std::string& word : split_words(node, " ")) {
    processes.emplace_back();
    for (const char gpu : word == "-" ? "" : word) processes.back().emplace_back(1, gpu);
  }
  const GpuAssignment assignment(processes, std::vector<int>(processes.size(), gpus_per_process));
  std::vector<std::string> words;
  for (std::size_t process = 0; process < processes.size(); ++process) {
    words.emplace_back(processes[process].empty() ? "-" : "");
    for (const int pick : assignment.picks(process)) words.back() += processes[process][pick];
  }
  return join(words, " ");
}

// The fewest ranks that the busiest GPU can have, by trying every choice.
int least_possible_load(const std::vector<Candidates>& processes) {
  std::size_t choices = 1;
  for (const Candidates& candidates : processes) choices *= candidates.size();
  int best = static_cast<int>(processes.size());
  for (std::size_t choice = 0; choice < choices; ++choice) {
    int load[4] = {};
    std::size_t rest = choice;
    for (const Candidates& candidates : processes) {
      ++load[parse_natural(candidates[rest % candidates.size()])];
      rest /= candidates.size();
    }
    best = std::min(best, *std::max_element(std::begin(load), std::end(load)));
  }
  return best;
}

}  // namespace

TEST_CASE("GPUs are shared out by identity, not by ordinal") {
  CHECK(assigned("abcd abcd abcd abcd", 1) == "a b c d");
  CHECK(assigned("a b c d", 1) == "a b c d");
  CHECK(assigned("ab cd ab cd", 1) == "a c b d");
  CHECK(assigned("ab ba", 1) == "a b");
  CHECK(assigned("ab a", 1) == "b a");
  CHECK(assigned("ab ab ab ab ab", 1) == "a b a b a");
  CHECK(assigned("- ab ab", 1) == "- a b");
  CHECK(assigned("abcd abcd", 2) == "ab cd");
  CHECK(assigned("a a", 2) == "aa aa");
}

TEST_CASE("binding before MPI gives the same GPUs where all processes see the same") {
  for (int gpus = 1; gpus <= 5; ++gpus) {
    for (int each = 1; each <= 3; ++each) {
      Candidates all;
      for (int gpu = 0; gpu < gpus; ++gpu) all.push_back(cat(gpu));
      const GpuAssignment assignment(std::vector<Candidates>(6, all), std::vector<int>(6, each));
      for (int process = 0; process < 6; ++process)
        CHECK(assignment.picks(process) == deal_gpus(process, each, gpus));
    }
  }
}

TEST_CASE("no other choice leaves the busiest GPU with fewer ranks") {
  std::mt19937 random(1);
  for (int trial = 0; trial < 300; ++trial) {
    std::vector<Candidates> processes(1 + (random() % 6));
    for (Candidates& candidates : processes) {
      candidates = {"0", "1", "2", "3"};
      std::shuffle(candidates.begin(), candidates.end(), random);
      candidates.resize(1 + (random() % 3));
    }
    const GpuAssignment assignment(processes, std::vector<int>(processes.size(), 1));
    int busiest = 0;
    for (std::size_t process = 0; process < processes.size(); ++process) {
      busiest = std::max(busiest, assignment.ranks_on(process, assignment.picks(process).front()));
    }
    REQUIRE(busiest == least_possible_load(processes));
  }
}

}  // namespace halocline::detail
