// Writes plans as text, for halocline-bench --replay. benchmarks/README.md describes the format.
#pragma once

#include <halocline/detail/context/context.hpp>
#include <halocline/detail/plan/parts.hpp>
#include <halocline/detail/plan_file/whole_file.hpp>

namespace halocline::detail {

inline constexpr int plan_file_version = 1;

constexpr bool is_blank(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

// FNV-1a over the words, each followed by one space, so that line ends and spacing do not count.
class WordChecksum {
 public:
  void add(std::string_view text) {
    for (const char c : text) take(c);
    take(' ');
  }
  [[nodiscard]] std::uint64_t value() const { return hash_; }

 private:
  void take(char c) {
    if (is_blank(c) && after_blank_) return;
    after_blank_ = is_blank(c);
    hash_ = hash_text({after_blank_ ? " " : &c, 1}, hash_);
  }

  std::uint64_t hash_ = hash_text("");
  bool after_blank_ = true;
};

// One word that is safe in a file's name and in a regular expression.
inline std::string plan_word(std::string_view name) {
  std::string word(name.substr(0, 64));
  for (char& c : word) {
    const bool kept = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
    if (!kept) c = '-';
  }
  return word;
}

// Undoes strided_part and indexed_part. `first` is where the part's array begins in the saved one.
inline std::string elements_text(const Part& part, std::int64_t element_size, std::int64_t first) {
  const Region& region = part.region;
  first += region.offset / element_size;
  if (region.positions != nullptr) {
    const std::int64_t count = part.bytes / element_size;
    const Device device = part.device_list ? part.device_list->device() : Device();
    std::string text = cat("list ", count);
    for (const std::int64_t position : download(device, region.positions, count))
      (text += ' ') += std::to_string(first + position);
    return text;
  }
  const std::int64_t run = part.run_bytes();
  // A box of the format has three axes, which run forwards.
  if (*std::min_element(region.strides, region.strides + 3) < 0 || (region.dims == 3 && run > element_size)) {
    std::string text = cat("list ", part.bytes / element_size);
    for (std::int64_t at = 0; at < part.bytes; at += element_size)
      (text += ' ') += std::to_string(first + region.locate(at) / element_size);
    return text;
  }
  std::string text = cat("box ", first);
  if (region.dims == 0 || run > element_size) text += cat(" ", run / element_size, " 1");
  for (std::int64_t axis = 0, left = part.bytes / run; axis < region.dims; ++axis) {
    const std::int64_t count =
        axis + 1 < region.dims ? static_cast<std::int64_t>(region.counts[axis].value) : left;
    text += cat(" ", count, " ", region.strides[axis] / element_size);
    left /= count;
  }
  return text;
}

// A Transfer's messages that lie side by side become one array, since that decides how they travel.
inline std::string rank_text(const RankSpec& spec, bool fixed) {
  Vector<Array> arrays = spec.arrays;
  for (const Vector<Part>* parts : {&spec.sends, &spec.receives}) {
    for (const Part& part : *parts) {
      std::int64_t& bytes = arrays[part.region.array].bytes;
      bytes = std::max(bytes, part.reach);
    }
  }
  Vector<Array> saved;
  Vector<std::pair<std::size_t, std::int64_t>> places;
  for (const Array& array : arrays) {
    const bool follows =
        fixed && !saved.empty() && saved.back().type == array.type && saved.back().is_followed_by(array);
    if (!follows) saved.push_back({.type = array.type, .data = array.data, .allocation = array.allocation});
    places.emplace_back(saved.size() - 1, saved.back().bytes / array.type.size);
    saved.back().bytes += array.bytes;
  }
  std::string text;
  for (const Array& array : saved) {
    text += cat("array ", array.type.size, " ", array.bytes / array.type.size, " ",
                reinterpret_cast<std::uintptr_t>(array.data) % 256, "\n");
  }
  for (const Vector<Part>* parts : {&spec.sends, &spec.receives}) {
    for (const Part& part : *parts) {
      if (part.bytes == 0) continue;
      const auto [array, first] = places[part.region.array];
      text += cat(parts == &spec.sends ? "send " : "receive ", part.peer, " ", std::to_string(part.key), " ",
                  array, " ", elements_text(part, spec.array(part).type.size, first), "\n");
    }
  }
  return text;
}

// The format knows neither combining nor staging. Such parts pass through a buffer, which is saved as an
// array.
inline RankSpec with_buffers(RankSpec spec, bool combines) {
  for (Vector<Part>* parts : {&spec.sends, &spec.receives}) {
    parts->erase_if([](const Part& part) { return !part.travels(Direction::forward); });
    for (Part& part : *parts) {
      if (!part.is_staged() && (!combines || parts == &spec.sends)) continue;
      const Array buffer{.type = spec.array(part).type, .bytes = part.bytes};
      part = contiguous_part(part.peer, part.key, static_cast<int>(spec.arrays.size()), buffer.type.size, 0,
                             part.bytes / buffer.type.size);
      spec.arrays.push_back(buffer);
    }
  }
  return spec;
}

// Collective. Process 0 gets the text, which holds the parts of all ranks.
inline std::string gather_plan_text(Context& context, std::string_view name, const PlanSpec& plan) {
  std::string text = cat("plan ", plan_word(name), "\n");
  if (plan.collective && plan.collective->kind == Collective::Kind::all_reduce) {
    return text + cat("allreduce ", plan.collective->bytes, "\n");
  }
  if (plan.collective)
    return text + cat("broadcast ", plan.collective->bytes, " ", plan.collective->root, "\n");
  Vector<SetupMessage> messages;
  context.group.collectively([&] {
    for (int local = 0; local < context.local_size(); ++local) {
      const RankSpec& spec = plan.ranks[local];
      const std::string own = rank_text(with_buffers(spec, plan.combines), plan.fixed);
      messages.push_back(
          {.from = context.rank(local), .to = 0, .bytes = {own.data(), own.data() + own.size()}});
    }
  });
  for (const SetupMessage& message : context.group.exchange(std::move(messages))) {
    (text += cat("rank ", message.from, "\n")).append(message.bytes.data(), message.bytes.size());
  }
  return text;
}

// Collective. `plans` counts on process 0 only.
inline void write_plan_file(Context& context, const std::string& path, const std::string& plans) {
  context.group.collectively([&] {
    if (context.group.process() != 0) return;
    std::string text =
        cat("halocline-plans ", plan_file_version, "\nranks ", context.group.ranks(), "\n", plans);
    WordChecksum checksum;
    checksum.add(text);
    const std::string problem =
        replace_file(path, text += cat("end ", std::to_string(checksum.value()), "\n"));
    if (!problem.empty()) throw Error(cat("cannot write the plans to ", path, ": ", problem));
  });
}

// Collective. What HALOCLINE_DUMP_PLANS asks for.
inline void dump_plan(Context& context, const std::string& folder, std::string_view name,
                      const PlanSpec& plan) {
  const std::string path = cat(folder, "/", plan_word(name), ".", context.group.ranks(), ".plans");
  write_plan_file(context, path, gather_plan_text(context, name, plan));
}

}  // namespace halocline::detail
