// Wrong handles, pointers, structures and arrays.
#include "c_support.h"

#include <string.h>

static const hc_grid_options line = {
    .size = sizeof line, .axes = 1, .cells = {24}, .halo = 1, .periodic = {1}};

static void test_handles(void) {
  hc_grid grid = NULL;
  hc_box box;
  REFUSED(hc_grid_owned(grid, &box), HC_USAGE_ERROR, "hc_grid is null");
  REFUSED(hc_grid_owned((hc_grid)comm, &box), HC_USAGE_ERROR, "never was one");
  REFUSED(hc_exchange(NULL, NULL, 0, NULL), HC_USAGE_ERROR, "hc_plan is null");
  REFUSED(hc_grid_create(comm, &line, NULL), HC_USAGE_ERROR, "null pointer");
  REFUSED(hc_grid_free(NULL), HC_USAGE_ERROR, "null pointer");
  REFUSED(hc_deallocate(&box), HC_USAGE_ERROR, "never was one");
  OK(hc_grid_create(comm, &line, &grid));
  REFUSED(hc_grid_owned(grid, NULL), HC_USAGE_ERROR, "`box` is a null pointer");
  REFUSED(hc_grid_owned_by(grid, ranks, &box), HC_USAGE_ERROR, "rank");
  hc_grid stale = grid;
  OK(hc_grid_free(&grid));
  EXPECT(grid == NULL);
  OK(hc_grid_free(&grid));
  // A new one must not bring it back to life.
  OK(hc_grid_create(comm, &line, &grid));
  REFUSED(hc_grid_owned(stale, &box), HC_USAGE_ERROR, "has been freed");
  REFUSED(hc_grid_free(&stale), HC_USAGE_ERROR, "has been freed");
  OK(hc_grid_free(&grid));
}

static void test_options(void) {
  hc_grid grid = NULL;
  REFUSED(hc_grid_create(comm, NULL, &grid), HC_SETUP_ERROR, "`options` is a null pointer");
  hc_grid_options options = line;
  if (rank == ranks - 1) options.size = 0;
  REFUSED(hc_grid_create(comm, &options, &grid), HC_SETUP_ERROR, "set it to sizeof(hc_grid_options)");
  options = line;
  options.cells[1] = 5;
  REFUSED(hc_grid_create(comm, &options, &grid), HC_SETUP_ERROR, "describe axis 1, but `axes` is 1");
  options = line;
  options.upper_halo[0] = 2;
  REFUSED(hc_grid_create(comm, &options, &grid), HC_SETUP_ERROR, "either `halo`");

  // As the header of a later release would have it.
  struct {
    hc_grid_options known;
    int64_t added;
  } later = {line, 1};
  later.known.size = sizeof later;
  REFUSED(hc_grid_create(comm, &later.known, &grid), HC_SETUP_ERROR, "needs a later release");
  later.added = 0;
  OK(hc_grid_create(comm, &later.known, &grid));
  OK(hc_grid_free(&grid));
}

// Only the last rank is wrong at set-up, but all are told. In an exchange each is told of its own mistake.
static void expect_wrong(hc_grid grid, hc_plan halo, hc_array good, hc_array bad, const char* at_set_up,
                         const char* later) {
  hc_plan other = halo;
  REFUSED(hc_halo_create(grid, 1, rank == ranks - 1 ? &bad : &good, NULL, NULL, &other), HC_SETUP_ERROR,
          at_set_up);
  EXPECT(other == NULL);
  REFUSED(hc_exchange(halo, NULL, 1, &bad), HC_USAGE_ERROR, later != NULL ? later : at_set_up);
}

static void test_arrays(void) {
  double host[64] = {0};
  hc_grid grid = NULL;
  hc_plan halo = NULL;
  hc_array good;
  OK(hc_grid_create(comm, &line, &grid));
  OK(hc_grid_array(grid, HC_DOUBLE, to_rank(host, sizeof host), &good));
  OK(hc_halo_create(grid, 1, &good, NULL, NULL, &halo));

#define WRONG(change, ...)                            \
  {                                                   \
    hc_array bad = good;                              \
    (change);                                         \
    expect_wrong(grid, halo, good, bad, __VA_ARGS__); \
  }
  WRONG(bad.data = NULL, "array 0: it is a null pointer", NULL)
  WRONG(bad.data = (char*)bad.data + 4, "no multiple of 8 bytes", NULL)
  WRONG(bad.type = HC_NO_TYPE, "its type is missing", NULL)
  WRONG(memset(&bad.type, 1, sizeof bad.type), "there is no hc_type", NULL)
  WRONG(bad.axes = 8, "it has 8 axes", NULL)
  WRONG(bad.shape[0] = -1, "its shape is (-1)", NULL)
  WRONG(bad.shape[0] = INT64_MAX, "does not fit in 64 bits", NULL)
  WRONG(++bad.shape[0], "ghosts included", "was made for")
  WRONG(bad.read_only = 1, "read-only", NULL)
  WRONG(bad.byte_strides[0] = 16, "must be HC_STRIDED", NULL)
  WRONG(bad.layout = HC_STRIDED, "would overlap", "with the strides (0)")
  WRONG((bad.layout = HC_STRIDED, bad.byte_strides[0] = 12), "stride of 12 bytes", NULL)
  if (ranks > 1) WRONG(bad.type = HC_INT64, "int64", NULL)
  int gpu = 0;
  OK(hc_comm_gpu(comm, &gpu));
  if (gpu >= 0) WRONG(bad.data = host, "is host memory", NULL)

  REFUSED(hc_exchange(halo, NULL, 0, NULL), HC_USAGE_ERROR, "made for 1 arrays, but was given 0");
  REFUSED(hc_exchange(halo, NULL, -1, &good), HC_USAGE_ERROR, "cannot be -1 arrays");
  REFUSED(hc_exchange(halo, NULL, 1, NULL), HC_USAGE_ERROR, "null pointer");
  REFUSED(hc_accumulate(halo, NULL, HC_SUM, 1, &good), HC_USAGE_ERROR, "cannot accumulate");
  REFUSED(hc_finish(halo, NULL), HC_USAGE_ERROR, "has not been started");
  hc_field_options field = {.size = sizeof field};
  OK(hc_plan_check_field(halo, 0, &field));
  REFUSED(hc_plan_check_field(halo, -1, &field), HC_USAGE_ERROR, "options for array -1");
  field.upper_walls[0] = (hc_wall){HC_CONSTANT, 1};
  REFUSED(hc_plan_check_field(halo, 0, &field), HC_USAGE_ERROR, "another value of `walls`");
  OK(hc_exchange(halo, NULL, 1, &good));
  OK(hc_plan_free(&halo));
  OK(hc_grid_free(&grid));
  OK(hc_deallocate(good.data));
}

void test_refusals(void) {
  test_handles();
  test_options();
  test_arrays();
  REFUSED(hc_agree(comm, rank == ranks - 1 ? "no input" : NULL), HC_SETUP_ERROR, "no input");
  void* data = NULL;
  REFUSED(hc_allocate(comm, (size_t)1 << 59, &data), HC_MEMORY_ERROR, "");
}
