// The README's program, as it stands there.
#include "README-1.inc"
