// The two ways in which an application starts. comm/runtime.cpp defines them.
#pragma once

namespace release {

// Each returns what `work` returns, which runs while a Runtime lives.
int let_runtime_start_mpi(int argc, char** argv, int (*work)(int ordinal));
int start_own_mpi(int argc, char** argv, int (*work)(int ordinal));

}  // namespace release
