#pragma once

namespace rung::detail {

/// For a fork that from now on uses only its stack and system calls. It gives up its copy of the
/// parent's heaps, which would stay in memory as the parent changes or frees them.
/// It is async-signal-safe.
void drop_inherited_memory();

}  // namespace rung::detail
