#include "common/standard_output.hpp"

#include <fcntl.h>
#include <unistd.h>
#include <halocline/core/error.hpp>

#include <cstdio>
#include <iostream>

namespace common {
namespace {

class FileBuffer final : public std::streambuf {
 public:
  explicit FileBuffer(std::FILE* file) : file_(file) {}

 protected:
  int_type overflow(int_type character) override {
    return character == traits_type::eof() ? 0 : std::fputc(character, file_);
  }
  int sync() override { return std::fflush(file_); }

 private:
  std::FILE* file_;
};

}  // namespace

void reserve_standard_output() {
  const int copy = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  std::FILE* const file = copy < 0 ? nullptr : fdopen(copy, "w");
  if (file == nullptr) throw halocline::Error("cannot write to standard output");
  dup2(STDERR_FILENO, STDOUT_FILENO);
  // Open MPI 5's launcher can put an unfinished line of standard error in front of the next output.
  for (std::FILE* const text : {stdout, stderr}) std::setvbuf(text, nullptr, _IOLBF, BUFSIZ);
  // Never destroyed: std::cout is flushed after the last static object has gone.
  static auto* const buffer = new FileBuffer(file);
  std::cout.rdbuf(buffer);
}

void print_result(const std::string& text) {
  if (!(std::cout << text << std::flush)) throw halocline::Error("cannot write to standard output");
}

}  // namespace common
