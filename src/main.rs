//! The `dagscope` command.

#[cfg(target_os = "linux")]
#[global_allocator]
static ALLOCATOR: dagscope::internal::Allocator = dagscope::internal::Allocator;

/// Rust's runtime makes the first allocation before `main`, so the allocator is set up earlier still.
#[cfg(target_os = "linux")]
#[used]
#[unsafe(link_section = ".init_array")]
static BEFORE_MAIN: extern "C" fn() = dagscope::internal::reserve_sparingly;

fn main() -> std::process::ExitCode {
    dagscope::internal::main()
}
