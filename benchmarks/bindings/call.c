// See call.cpp.
#include <halocline.h>
#include <stdio.h>

enum { batches = 500, calls = 200 };

static void check(hc_status status) {
  if (status != HC_SUCCESS) hc_abort(hc_last_error());
}

int main(void) {
  const hc_grid_options options = {
      .size = sizeof options, .axes = 3, .cells = {4, 4, 4}, .halo = 1, .periodic = {1, 1, 1}};
  hc_comm comm = NULL;
  hc_grid grid = NULL;
  hc_plan halo = NULL;
  hc_array u;
  check(hc_init(NULL));
  check(hc_comm_create(MPI_COMM_WORLD, NULL, &comm));
  check(hc_grid_create(comm, &options, &grid));
  check(hc_grid_array(grid, HC_DOUBLE, NULL, &u));
  check(hc_allocate(comm, sizeof(double[6][6][6]), &u.data));
  check(hc_halo_create(grid, 1, &u, NULL, NULL, &halo));
  double least = 1;
  for (int batch = 0; batch < batches; ++batch) {
    const double start = MPI_Wtime();
    for (int call = 0; call < calls; ++call) check(hc_exchange(halo, NULL, 1, &u));
    const double each = (MPI_Wtime() - start) / calls;
    if (each < least) least = each;
    check(hc_synchronize(comm, NULL));
  }
  printf("C %.0f ns\n", least * 1e9);
  check(hc_plan_free(&halo));
  check(hc_finalize());
  return 0;
}
