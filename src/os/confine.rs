//! Keeps a child from touching anything but its standard streams and its own memory.
//!
//! A filter of system calls goes in before the program starts. It lets files be opened for reading, since an emulator
//! has to load itself and its guest. [`forbid_new_descriptors`] ends that, before any of the user's code runs.

use std::collections::BTreeMap;
use std::io;
use std::os::unix::process::CommandExt;
use std::process::Command;

use libc::*;
use seccompiler::SeccompCmpOp::{Eq, MaskedEq};
use seccompiler::{BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCondition, SeccompFilter, SeccompRule};

/// For private memory, and for what is written to standard error.
const LIMITS: [(i32, u64); 3] =
    [(RLIMIT_DATA as i32, 2 << 30), (RLIMIT_FSIZE as i32, 1 << 20), (RLIMIT_CORE as i32, 0)];
/// Stands in the filter for the child's id, which is not known before the fork.
const OWN_PROCESS: u32 = 0x7fff_feed;

const ALLOWED: &[c_long] = &[
    SYS_read,
    SYS_write,
    SYS_readv,
    SYS_writev,
    SYS_pread64,
    SYS_lseek,
    SYS_close,
    SYS_fstat,
    SYS_newfstatat,
    SYS_readlinkat,
    SYS_getcwd,
    SYS_execve,
    SYS_exit,
    SYS_exit_group,
    SYS_mmap,
    SYS_munmap,
    SYS_mprotect,
    SYS_mremap,
    SYS_madvise,
    SYS_brk,
    SYS_futex,
    SYS_set_tid_address,
    SYS_set_robust_list,
    SYS_rt_sigaction,
    SYS_rt_sigprocmask,
    SYS_rt_sigreturn,
    SYS_rt_sigsuspend,
    SYS_sigaltstack,
    SYS_getpid,
    SYS_gettid,
    SYS_getuid,
    SYS_geteuid,
    SYS_getgid,
    SYS_getegid,
    SYS_getrandom,
    SYS_uname,
    SYS_clock_gettime,
    SYS_clock_nanosleep,
    SYS_sched_yield,
    SYS_sched_getaffinity,
    #[cfg(target_arch = "x86_64")]
    SYS_arch_prctl,
];

/// Without `filters`, only limits are set: for a runtime that confines its guest itself.
pub fn confine(command: &mut Command, filters: bool) -> io::Result<()> {
    let mut program = if filters { filter().map_err(io::Error::other)? } else { BpfProgram::new() };
    let in_child = move || {
        LIMITS.into_iter().try_for_each(|(resource, limit)| set_limit(0, resource, limit))?;
        program.iter_mut().filter(|it| it.k == OWN_PROCESS).for_each(|it| it.k = std::process::id());
        if filters { seccompiler::apply_filter(&program).map_err(|_| io::Error::last_os_error()) } else { Ok(()) }
    };
    // SAFETY: the closure allocates nothing and takes no lock.
    unsafe { command.pre_exec(in_child) };
    Ok(())
}

/// From now on the process can open no file and no socket. The filter keeps it from raising the limit again.
pub fn forbid_new_descriptors(process: u32) -> io::Result<()> {
    set_limit(process, RLIMIT_NOFILE as i32, 0)
}

fn set_limit(process: u32, resource: i32, limit: u64) -> io::Result<()> {
    let mut now = rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: each pointer is null or to a live `rlimit`.
    let status = unsafe {
        prlimit(process.cast_signed(), resource as _, std::ptr::null(), &mut now);
        let limit = now.rlim_max.min(limit as _);
        prlimit(
            process.cast_signed(),
            resource as _,
            &rlimit { rlim_cur: limit, rlim_max: limit },
            std::ptr::null_mut(),
        )
    };
    if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

fn filter() -> Result<BpfProgram, seccompiler::BackendError> {
    let writes = (O_ACCMODE | O_CREAT | O_TRUNC) as u64;
    let conditional = [
        (SYS_openat, 2, SeccompCmpArgLen::Dword, MaskedEq(writes), 0),
        (SYS_clone, 0, SeccompCmpArgLen::Dword, MaskedEq(CLONE_THREAD as u64), CLONE_THREAD as u64),
        (SYS_prlimit64, 2, SeccompCmpArgLen::Qword, Eq, 0),
        // An emulator passes its guest's fatal signal on by sending it to itself.
        (SYS_kill, 0, SeccompCmpArgLen::Dword, Eq, OWN_PROCESS.into()),
        (SYS_tgkill, 0, SeccompCmpArgLen::Dword, Eq, OWN_PROCESS.into()),
    ];
    let mut rules: BTreeMap<i64, Vec<SeccompRule>> = ALLOWED.iter().map(|&call| (call as _, Vec::new())).collect();
    for (call, argument, length, comparison, value) in conditional {
        rules.insert(
            call as _,
            vec![SeccompRule::new(vec![SeccompCondition::new(argument, length, comparison, value)?])?],
        );
    }
    // With this error the C library falls back from `clone3` to `clone`.
    let refusal = SeccompAction::Errno(ENOSYS as u32);
    SeccompFilter::new(rules, refusal, SeccompAction::Allow, std::env::consts::ARCH.try_into()?)?.try_into()
}
