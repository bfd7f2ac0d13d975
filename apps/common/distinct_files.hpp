// Refuses a command line on which one file would be written over another.
#pragma once

#include <string>
#include <vector>

namespace common {

/// A flag, and the path that it was given. The path is empty if the flag was not given.
struct FileFlag {
  std::string flag;
  std::string path;
};

/// Whether two paths lead to one file, by any spelling or link. The file need not exist yet.
bool same_file(const std::string& first, const std::string& second);

/// Throws UsageError if an output is the same file as an input, or as another output.
void check_distinct(const std::vector<FileFlag>& inputs, const std::vector<FileFlag>& outputs);

}  // namespace common
