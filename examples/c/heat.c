// The heat equation on a periodic 2D grid, in host memory. Each rank checks its cells against a serial
// solution.
//
//   mpicc heat.c $(pkg-config --cflags --libs halocline) -o heat && mpiexec -n 4 ./heat
#include <halocline.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { rows = 61, columns = 47, steps = 100 };

static void check(hc_status status) {
  if (status != HC_SUCCESS) hc_abort(hc_last_error());
}

// `row` and `column` are global, and count from 1.
static double first_value(int64_t row, int64_t column) { return (double)((7 * row + 13 * column) % 31) / 31; }

// The same steps on the whole grid, without the library.
static void solve_serially(double u[rows][columns]) {
  double old[rows][columns];
  for (int i = 0; i < rows; ++i) {
    for (int j = 0; j < columns; ++j) u[i][j] = first_value(i + 1, j + 1);
  }
  for (int step = 0; step < steps; ++step) {
    memcpy(old, u, sizeof old);
    for (int i = 0; i < rows; ++i) {
      for (int j = 0; j < columns; ++j) {
        u[i][j] = 0.5 * old[i][j] + 0.125 * (old[(i + rows - 1) % rows][j] + old[(i + 1) % rows][j] +
                                             old[i][(j + columns - 1) % columns] + old[i][(j + 1) % columns]);
      }
    }
  }
}

int main(void) {
  check(hc_init(&(hc_runtime_options){.size = sizeof(hc_runtime_options), .device = "cpu"}));
  hc_comm comm = NULL;
  check(hc_comm_create(MPI_COMM_WORLD, NULL, &comm));
  const hc_grid_options options = {
      .size = sizeof options, .axes = 2, .cells = {rows, columns}, .halo = 1, .periodic = {1, 1}};
  hc_grid grid = NULL;
  hc_box own;
  check(hc_grid_create(comm, &options, &grid));
  check(hc_grid_owned(grid, &own));

  // The cells are 1 to ny and 1 to nx, and the ghosts lie around them.
  const int64_t ny = own.end[0] - own.begin[0];
  const int64_t nx = own.end[1] - own.begin[1];
  double (*u)[nx + 2] = calloc(ny + 2, sizeof *u);
  double (*next)[nx + 2] = calloc(ny + 2, sizeof *next);
  if (u == NULL || next == NULL) hc_abort("out of memory");
  for (int64_t i = 1; i <= ny; ++i) {
    for (int64_t j = 1; j <= nx; ++j) u[i][j] = first_value(own.begin[0] + i, own.begin[1] + j);
  }

  hc_array field;
  hc_plan halo = NULL;
  check(hc_grid_array(grid, HC_DOUBLE, u, &field));
  check(hc_halo_create(grid, 1, &field, NULL, NULL, &halo));
  for (int step = 0; step < steps; ++step) {
    field.data = u;
    check(hc_exchange(halo, NULL, 1, &field));
    for (int64_t i = 1; i <= ny; ++i) {
      for (int64_t j = 1; j <= nx; ++j)
        next[i][j] = 0.5 * u[i][j] + 0.125 * ((u[i - 1][j] + u[i + 1][j]) + (u[i][j - 1] + u[i][j + 1]));
    }
    u = next;
    next = field.data;
  }

  double serial[rows][columns];
  solve_serially(serial);
  for (int64_t i = 1; i <= ny; ++i) {
    for (int64_t j = 1; j <= nx; ++j) {
      const double error = fabs(u[i][j] - serial[own.begin[0] + i - 1][own.begin[1] + j - 1]);
      if (isnan(error) || error > 1e-12) hc_abort("a cell differs from the serial solution");
    }
  }

  // A checksum of every cell's bits and place. As a sum of integers it is the same on any number of ranks.
  int64_t sum = 0;
  for (int64_t i = 1; i <= ny; ++i) {
    for (int64_t j = 1; j <= nx; ++j) {
      int64_t bits = 0;
      memcpy(&bits, &u[i][j], sizeof bits);
      sum += bits % 1000000007 * ((own.begin[0] + i) * columns + own.begin[1] + j);
    }
  }
  const hc_array total = {.data = &sum, .type = HC_INT64};
  hc_plan add = NULL;
  check(hc_all_reduce_create(comm, &total, HC_SUM, NULL, &add));
  check(hc_exchange(add, NULL, 1, &total));
  int rank = 0;
  check(hc_comm_rank(comm, &rank));
  if (rank == 0) printf("checksum %" PRId64 "\n", sum);

  check(hc_plan_free(&add));
  check(hc_plan_free(&halo));
  check(hc_grid_free(&grid));
  check(hc_comm_free(&comm));
  free(u);
  free(next);
  check(hc_finalize());
  return 0;
}
