// Reads the plan files that the library writes. Pure: text in, parts out.
#pragma once

#include <halocline/detail/plan_file/writer.hpp>

#include <charconv>

namespace halocline::detail {

// The arrays have no memory yet.
struct SavedRank {
  RankSpec spec{};
  Vector<std::int64_t> misalignments{};  // of each array's address, from a multiple of 256
};

struct SavedPlan {
  std::string name{};
  std::optional<Collective> collective{};
  Vector<SavedRank> ranks{};  // none for a collective
};

struct SavedPlans {
  int ranks = 0;
  Vector<SavedPlan> plans{};
};

// Lines of words, without the empty lines and those that begin with '#'.
class WordReader {
 public:
  explicit WordReader(std::string_view text) : rest_(text) {
    if (rest_.starts_with("\xEF\xBB\xBF")) rest_.remove_prefix(3);
  }

  // Returns the first word of the next line, or nothing at the end of the text.
  std::string_view next_line() {
    if (has_word()) refuse(cat("'", shown(word()), "' is one word too many"));
    checksum_.add(whole_line_);
    while (!rest_.empty()) {
      ++number_;
      line_ = whole_line_ = rest_.substr(0, rest_.find_first_of("\r\n"));
      rest_.remove_prefix(line_.size());
      if (!rest_.empty()) rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : 1);
      if (has_word() && line_.front() != '#') return word();
    }
    return line_ = whole_line_ = {};
  }

  [[nodiscard]] bool has_word() {
    while (!line_.empty() && is_blank(line_.front())) line_.remove_prefix(1);
    return !line_.empty();
  }

  std::string_view word() {
    std::size_t size = 0;
    if (has_word())
      size = static_cast<std::size_t>(std::find_if(line_.begin(), line_.end(), is_blank) - line_.begin());
    const std::string_view result = line_.substr(0, size);
    line_.remove_prefix(size);
    return result;
  }

  template <class T = std::int64_t>
  T number(std::string_view what, std::type_identity_t<T> min, std::type_identity_t<T> max) {
    const std::string_view text = word();
    if (text.empty()) refuse(cat(what, " is missing"));
    T value{};
    const auto [end, status] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (status == std::errc{} && end == text.data() + text.size() && value >= min && value <= max)
      return value;
    refuse(cat(what, " is '", shown(text), "', but must be a whole number from ", std::to_string(min), " to ",
               std::to_string(max)));
  }

  // Of the lines before this one.
  [[nodiscard]] std::uint64_t checksum() const { return checksum_.value(); }

  [[noreturn]] void refuse(const std::string& problem) const { misuse("line ", number_, ": ", problem); }

  static std::string shown(std::string_view word) {
    std::string text(word.substr(0, 24));
    std::replace_if(text.begin(), text.end(), [](char c) { return c < ' ' || c > '~'; }, '?');
    return text;
  }

 private:
  std::string_view rest_;
  std::string_view whole_line_;
  std::string_view line_;
  std::int64_t number_ = 0;
  WordChecksum checksum_;
};

class PlanFileReader {
 public:
  // Throws UsageError with the line at fault. Whether sends and receives match is left to the plan layer.
  static SavedPlans read(std::string_view text) {
    PlanFileReader reader(text);
    reader.read_header();
    while (reader.keyword_ == "plan") reader.read_plan();
    reader.read_end();
    return std::move(reader.file_);
  }

 private:
  static constexpr std::int64_t most_bytes = std::int64_t{1} << 38;

  explicit PlanFileReader(std::string_view text) : words_(text), keyword_(words_.next_line()) {}

  void advance() { keyword_ = words_.next_line(); }

  void expect(std::string_view keyword) const {
    if (keyword_.empty()) words_.refuse(cat("the file is cut short: '", keyword, "' must follow"));
    if (keyword_ != keyword)
      words_.refuse(cat("'", keyword, "' is expected, not '", WordReader::shown(keyword_), "'"));
  }

  void read_header() {
    if (keyword_ != "halocline-plans") misuse("it is not a plan file, which begins with 'halocline-plans'");
    const int version = words_.number<int>("the version", 1, INT32_MAX);
    if (version > plan_file_version) {
      misuse("it has format version ", version, ", but this Halocline reads up to version ",
             plan_file_version);
    }
    advance();
    expect("ranks");
    file_.ranks = words_.number<int>("the number of ranks", 1, INT32_MAX);
    advance();
    expect("plan");
  }

  void read_plan() {
    SavedPlan& plan = file_.plans.emplace_back();
    plan.name = plan_word(words_.word());
    if (plan.name.empty()) words_.refuse("the plan's name is missing");
    advance();
    if (keyword_ == "allreduce" || keyword_ == "broadcast") {
      Collective collective{.bytes = words_.number("the size", 0, most_bytes)};
      if (keyword_ == "broadcast") {
        collective.kind = Collective::Kind::broadcast;
        collective.root = words_.number<int>("the root", 0, file_.ranks - 1);
      }
      plan.collective = collective;
      return advance();
    }
    for (int rank = 0; rank < file_.ranks; ++rank) {
      expect("rank");
      if (words_.number<int>("the rank", 0, file_.ranks - 1) != rank)
        words_.refuse(cat("rank ", rank, " must come next"));
      read_rank(plan.ranks.emplace_back());
    }
  }

  void read_rank(SavedRank& rank) {
    std::int64_t held = 0;
    std::int64_t moved = 0;
    const auto add = [&](std::int64_t& total, std::int64_t bytes) {
      total += bytes;
      if (total > most_bytes)
        words_.refuse(cat("a rank may hold, and move, at most ", most_bytes >> 30, " GiB"));
    };
    for (advance(); keyword_ == "array"; advance()) {
      const std::int64_t size = words_.number("the element's size", 1, 1 << 30);
      const std::int64_t bytes = size * words_.number("the number of elements", 0, most_bytes / size);
      add(held, bytes);
      rank.spec.arrays.push_back({.type = {.size = size, .name = "element"}, .bytes = bytes});
      rank.misalignments.push_back(words_.number("the misalignment", 0, 255));
    }
    for (; keyword_ == "send" || keyword_ == "receive"; advance()) {
      Vector<Part>& parts = keyword_ == "send" ? rank.spec.sends : rank.spec.receives;
      add(moved, parts.emplace_back(read_part(rank.spec.arrays)).bytes);
    }
  }

  Part read_part(const Vector<Array>& arrays) {
    if (arrays.empty()) words_.refuse("this rank has no array");
    const int peer = words_.number<int>("the peer", 0, file_.ranks - 1);
    const auto key = words_.number<std::uint64_t>("the key", 0, UINT64_MAX);
    const int array = words_.number<int>("the array", 0, static_cast<int>(arrays.size()) - 1);
    const std::int64_t size = arrays[static_cast<std::size_t>(array)].type.size;
    const std::int64_t elements = arrays[static_cast<std::size_t>(array)].bytes / size;
    if (elements == 0) words_.refuse(cat("array ", array, " is empty"));
    const std::string_view shape = words_.word();
    if (shape == "list") {
      const auto positions = shared<Vector<std::int64_t>>();
      for (std::int64_t left = words_.number("the length of the list", 1, most_bytes / size); left > 0;
           --left) {
        positions->push_back(words_.number("an index", 0, elements - 1));
      }
      return indexed_part(peer, key, array, size, positions);
    }
    if (shape != "box")
      words_.refuse(cat("'box' or 'list' is expected, not '", WordReader::shown(shape), "'"));
    const std::int64_t first = words_.number("the first element", 0, elements - 1);
    return strided_part(peer, key, array, size, first, read_axes(elements - 1 - first, most_bytes / size));
  }

  // `room` is how far the array goes on past the first element.
  std::array<Axis, 3> read_axes(std::int64_t room, std::int64_t most_elements) {
    std::array<Axis, 3> axes{};
    for (std::size_t axis = 0; axis == 0 || (axis < axes.size() && words_.has_word()); ++axis) {
      auto& [count, stride] = axes[axis];
      count = words_.number("a count", 1, most_elements);
      stride = words_.number("a stride", 0, most_bytes);
      if (count == 1) stride = 0;
      if (stride > 0 && count - 1 > room / stride) words_.refuse("the box runs past the end of its array");
      room -= (count - 1) * stride;
      most_elements /= count;
    }
    return axes;
  }

  void read_end() {
    expect("end");
    if (words_.has_word() &&
        words_.number<std::uint64_t>("the checksum", 0, UINT64_MAX) != words_.checksum()) {
      words_.refuse(
          "the checksum does not match, so the file is damaged (after an edit, delete the checksum)");
    }
    if (!words_.next_line().empty()) words_.refuse("nothing may follow 'end'");
  }

  WordReader words_;
  std::string_view keyword_;
  SavedPlans file_;
};

}  // namespace halocline::detail
