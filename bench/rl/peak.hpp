#pragma once

namespace rung::bench {

/// Does about a millisecond of single-precision multiply-adds, all in registers and at the widest
/// instruction set that the processor has. Returns how many FLOPs that was.
double run_multiply_adds();

}  // namespace rung::bench
