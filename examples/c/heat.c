// The heat equation on a periodic 2D grid, in host memory.
//
//   mpicc heat.c $(pkg-config --cflags --libs halocline) -o heat && mpiexec -n 4 ./heat
#include <halocline.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { rows = 61, columns = 47, steps = 100 };

static void check(hc_status status) {
  if (status != HC_SUCCESS) hc_abort(hc_last_error());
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
    for (int64_t j = 1; j <= nx; ++j)
      u[i][j] = (double)((7 * (own.begin[0] + i) + 13 * (own.begin[1] + j)) % 31) / 31;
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
