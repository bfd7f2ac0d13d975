// The files that all ranks make together.
#pragma once

#include <optional>
#include <string>

#include "common/heat_map.hpp"
#include "common/npy.hpp"
#include "jacobi/block_io.hpp"
#include "jacobi/stepper.hpp"

namespace halocline::jacobi {

/// Collective. Every process writes its own blocks into one file, so all must see the same file system.
template <class T>
void save_solution(const Communicator& comm, const Problem& problem, Stepper<T>& stepper, int array,
                   const std::string& path) {
  using examples::File;
  std::optional<examples::AtomicFile> output;
  std::string temporary;
  comm.collectively([&] {
    if (comm.process() != 0) return;
    temporary = output.emplace(path).temporary_path();
    const std::string header = examples::npy_header({problem.ny, problem.nx}, sizeof(T));
    File(temporary, File::Mode::write, path).write(0, header.data(), header.size());
  });
  int length = static_cast<int>(temporary.size());
  MPI_Bcast(&length, 1, MPI_INT, 0, comm.mpi());
  temporary.resize(length);
  MPI_Bcast(temporary.data(), length, MPI_CHAR, 0, comm.mpi());
  comm.collectively([&] {
    const File file(temporary, File::Mode::write, path);
    for (int local = 0; local < comm.local_size(); ++local) {
      write_solution(problem, stepper.block(local), stepper.streams()[local], array, file);
    }
    file.flush();
  });
  comm.collectively([&] {
    if (output) output->commit();
  });
}

/// Collective.
template <class T>
void save_plot(const Communicator& comm, const Problem& problem, Stepper<T>& stepper, int array,
               const std::string& title, const std::string& path) {
  Samples samples(problem);
  comm.collectively([&] {
    for (int local = 0; local < comm.local_size(); ++local) {
      samples.take_from(stepper.block(local), stepper.streams()[local], array);
    }
  });
  MPI_Allreduce(MPI_IN_PLACE, samples.values.data(), static_cast<int>(samples.values.size()), MPI_DOUBLE,
                MPI_SUM, comm.mpi());
  comm.collectively([&] {
    if (comm.process() != 0) return;
    examples::write_heat_map(path, {.values = samples.values,
                                    .rows = samples.count[0],
                                    .columns = samples.count[1],
                                    .title = title,
                                    .x = {.label = "x"},
                                    .y = {.label = "y"}});
  });
}

}  // namespace halocline::jacobi
