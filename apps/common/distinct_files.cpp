#include "common/distinct_files.hpp"

#include <filesystem>

#include "common/file.hpp"
#include "common/text.hpp"

namespace common {

bool same_file(const std::string& first, const std::string& second) {
  namespace fs = std::filesystem;
  if (first.empty() || second.empty()) return false;
  // A path that cannot be looked up is no match. Opening it gives the better message.
  std::error_code ignored;
  if (fs::equivalent(first, second, ignored)) return true;
  // A file that is yet to be made is known by its folder and its name.
  const fs::path one = fs::absolute(follow_links(first), ignored);
  const fs::path other = fs::absolute(follow_links(second), ignored);
  return one.filename() == other.filename() &&
         fs::equivalent(one.parent_path(), other.parent_path(), ignored);
}

void check_distinct(const std::vector<FileFlag>& inputs, const std::vector<FileFlag>& outputs) {
  for (auto output = outputs.begin(); output != outputs.end(); ++output) {
    for (const FileFlag& input : inputs) {
      if (!same_file(input.path, output->path)) continue;
      misuse(output->flag, " would overwrite the input: ", output->path, " is the file of ", input.flag, " ",
             input.path);
    }
    for (auto earlier = outputs.begin(); earlier != output; ++earlier) {
      if (!same_file(earlier->path, output->path)) continue;
      misuse(earlier->flag, " and ", output->flag, " name the same file: ", earlier->path, " and ",
             output->path);
    }
  }
}

}  // namespace common
