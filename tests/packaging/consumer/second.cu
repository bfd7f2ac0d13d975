#include <halocline/halocline.hpp>

void exchange_in_second_unit(halocline::Halo& halo, halocline::Field<int, 1>& field) {
  halo.exchange(halocline::Stream(), field);
}
