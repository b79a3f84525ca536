// The elements outside a box are numbered in memory's order. Each work-item copies EACH of them.

// Goes to the step of one level after which the `rest`th gap element lies. A step holds `inside` of the box.
static ulong orb_skip(ulong *rest, ulong side, ulong stride, ulong inside) {
  ulong gap = stride - inside, steps = side == 1 || gap == 0 ? side - 1 : min(*rest / gap, side - 1);
  *rest -= steps * gap;
  return steps * stride;
}

kernel void orb_surroundings(global T *to, global const T *from, ulong count, ulong start, ulong run, ulong side0,
                             ulong stride0, ulong side1, ulong stride1, ulong side2, ulong stride2) {
  ulong first = ((ulong)get_group_id(0) * get_local_size(0) + get_local_id(0)) * EACH;
#pragma unroll 1
  for (ulong number = first; number < min(first + EACH, count); number++) {
    ulong at = number;
    if (number >= start) {
      ulong rest = number - start;
      at = start + run + orb_skip(&rest, side0, stride0, side1 * side2 * run);
      at += orb_skip(&rest, side1, stride1, side2 * run);
      at += orb_skip(&rest, side2, stride2, run);
      at += rest;
    }
    to[at] = from[at];
  }
}
