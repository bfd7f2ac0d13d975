// The files that all ranks make together.
#pragma once

#include <memory>
#include <string>

#include "common/heat_map.hpp"
#include "common/npy.hpp"
#include "jacobi/system.hpp"

namespace jacobi {

/// Collective. Replaces `path` whole or not at all. Every process calls `parts(file)`, which is collective,
/// on one file, so all must see the same file system. Process 0 then calls `rest(file)`.
template <class Parts, class Rest>
void write_together(const hc::Communicator& comm, const std::string& path, Parts parts, Rest rest) {
  using common::File;
  std::unique_ptr<common::AtomicFile> output;
  std::string temporary;
  comm.collectively([&] {
    if (comm.process() != 0) return;
    output = std::make_unique<common::AtomicFile>(path);
    temporary = output->temporary_path();
  });
  int length = static_cast<int>(temporary.size());
  CHECK_MPI(MPI_Bcast(&length, 1, MPI_INT, 0, comm.mpi()));
  temporary.resize(length);
  CHECK_MPI(MPI_Bcast(temporary.data(), length, MPI_CHAR, 0, comm.mpi()));
  std::unique_ptr<File> file;
  comm.collectively([&] { file = std::make_unique<File>(temporary, File::Mode::write, path); });
  parts(*file);
  comm.collectively([&] {
    if (output) rest(*file);
    file->flush();
    file.reset();
  });
  comm.collectively([&] {
    if (output) output->commit();
  });
}

/// Collective.
template <class T>
void save_solution(System<T>& system, int array, const std::string& path) {
  const Problem& problem = system.problem();
  const std::string header = common::npy_header({problem.ny, problem.nx}, sizeof(T));
  write_together(
      system.comm(), path,
      [&](const common::File& file) {
        system.on_blocks([&](Block<T>& block, hc::Stream stream) {
          write_solution(problem, system.originals(block), block, stream, array, file);
        });
      },
      [&](const common::File& file) { file.write(0, header.data(), header.size()); });
}

/// Collective.
template <class T>
void save_plot(System<T>& system, int array, const std::string& title, const std::string& path) {
  const hc::Communicator& comm = system.comm();
  Samples samples(system.problem());
  system.on_blocks([&](Block<T>& block, hc::Stream stream) { samples.take_from(block, stream, array); });
  CHECK_MPI(MPI_Allreduce(MPI_IN_PLACE, samples.values.data(), static_cast<int>(samples.values.size()),
                          MPI_DOUBLE, MPI_SUM, comm.mpi()));
  comm.collectively([&] {
    if (comm.process() != 0) return;
    common::write_heat_map(path, {.values = samples.values,
                                  .rows = samples.count[0],
                                  .columns = samples.count[1],
                                  .title = title,
                                  .x = {.label = "x", .last = system.problem().sides[1]},
                                  .y = {.label = "y", .last = system.problem().sides[0]}});
  });
}

}  // namespace jacobi
