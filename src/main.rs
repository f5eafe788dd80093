//! The `dagscope` command.

use dagscope::internal::{Allocator, reserve_sparingly};

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

/// Rust's runtime makes the first allocation before `main`, so the allocator is set up earlier still.
#[used]
#[unsafe(link_section = ".init_array")]
static BEFORE_MAIN: extern "C" fn() = reserve_sparingly;

fn main() -> std::process::ExitCode {
    dagscope::internal::main()
}
