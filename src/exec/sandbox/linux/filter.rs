//! The seccomp filter: a list of harmless calls. Every other one goes to the supervisor.
//! It is assembled here because seccompiler cannot ask for a notification.

use std::io;
use std::mem::offset_of;
use std::os::fd::{FromRawFd, OwnedFd};

use libc::*;

use super::checked;

#[cfg(target_arch = "x86_64")]
const AUDIT_ARCH: u32 = 0xC000_003E;
#[cfg(target_arch = "aarch64")]
const AUDIT_ARCH: u32 = 0xC000_00B7;

/// These act on the process itself or on descriptors that it holds, or only ask.
#[rustfmt::skip]
const HARMLESS: &[c_long] = &[
    // Descriptors
    SYS_write, SYS_writev, SYS_pread64, SYS_pwrite64, SYS_preadv, SYS_pwritev, SYS_pwritev2,
    SYS_close, SYS_close_range, SYS_lseek, SYS_dup, SYS_dup3, SYS_pipe2, SYS_flock, SYS_fsync,
    SYS_fdatasync, SYS_ftruncate, SYS_getdents64, SYS_sendfile, SYS_splice, SYS_copy_file_range,
    SYS_fadvise64,
    // Questions about files
    SYS_fstat, SYS_newfstatat, SYS_statx, SYS_statfs, SYS_fstatfs, SYS_faccessat, SYS_faccessat2,
    SYS_readlinkat, SYS_getcwd, SYS_fgetxattr, SYS_flistxattr, SYS_umask,
    // Memory
    SYS_brk, SYS_munmap, SYS_mremap, SYS_mprotect, SYS_madvise, SYS_msync, SYS_mincore, SYS_mlock,
    SYS_munlock, SYS_membarrier,
    // Threads and signals
    SYS_futex, SYS_futex_waitv, SYS_set_robust_list, SYS_set_tid_address, SYS_rseq, SYS_exit,
    SYS_exit_group, SYS_sched_yield, SYS_rt_sigaction, SYS_rt_sigprocmask, SYS_rt_sigreturn,
    SYS_rt_sigpending, SYS_rt_sigsuspend, SYS_rt_sigtimedwait, SYS_sigaltstack, SYS_signalfd4,
    SYS_restart_syscall, SYS_wait4, SYS_waitid,
    // Waiting and time
    SYS_ppoll, SYS_pselect6, SYS_epoll_create1, SYS_epoll_ctl, SYS_epoll_pwait, SYS_epoll_pwait2,
    SYS_eventfd2, SYS_inotify_init1, SYS_inotify_rm_watch, SYS_nanosleep, SYS_clock_nanosleep,
    SYS_clock_gettime, SYS_clock_getres, SYS_gettimeofday, SYS_times, SYS_getitimer, SYS_setitimer,
    SYS_timer_create, SYS_timer_settime, SYS_timer_gettime, SYS_timer_delete, SYS_timerfd_create,
    SYS_timerfd_settime, SYS_timerfd_gettime,
    // Sockets that it already has
    SYS_socketpair, SYS_accept, SYS_accept4, SYS_recvfrom, SYS_recvmsg, SYS_recvmmsg, SYS_shutdown,
    SYS_getsockname, SYS_getpeername, SYS_getsockopt,
    // Questions about itself and the machine
    SYS_getpid, SYS_getppid, SYS_gettid, SYS_getpgid, SYS_getsid, SYS_getuid, SYS_geteuid,
    SYS_getgid, SYS_getegid, SYS_getresuid, SYS_getresgid, SYS_getgroups, SYS_capget, SYS_getcpu,
    SYS_getpriority, SYS_getrusage, SYS_getrandom, SYS_uname, SYS_sysinfo, SYS_sched_getaffinity,
    SYS_sched_getparam, SYS_sched_getscheduler, SYS_sched_get_priority_max,
    SYS_sched_get_priority_min,
];

/// Older forms of the calls above.
#[cfg(target_arch = "x86_64")]
#[rustfmt::skip]
const HARMLESS_HERE: &[c_long] = &[
    SYS_stat, SYS_lstat, SYS_access, SYS_readlink, SYS_poll, SYS_select, SYS_pipe, SYS_dup2,
    SYS_epoll_create, SYS_epoll_wait, SYS_eventfd, SYS_inotify_init, SYS_getdents, SYS_alarm,
    SYS_pause, SYS_time, SYS_getpgrp, SYS_getrlimit, SYS_arch_prctl,
];
#[cfg(target_arch = "aarch64")]
const HARMLESS_HERE: &[c_long] = &[];

/// When a call is harmless, by its argument at some index.
enum When {
    OneOf(usize, &'static [u32]),
    NoneOf(usize, &'static [u32]),
    NotAllBits(usize, u32),
    Null(usize),
}

const F_SETOWN_EX: u32 = 15;
const PR_GET_AUXV: u32 = 0x4155_5856;

const SOMETIMES_HARMLESS: &[(c_long, When)] = &[
    // Stdin
    (SYS_read, When::NoneOf(0, &[0])),
    (SYS_readv, When::NoneOf(0, &[0])),
    // An owner is sent signals.
    (SYS_fcntl, When::NoneOf(1, &[F_SETOWN as u32, F_SETOWN_EX])),
    (SYS_ioctl, When::OneOf(1, HARMLESS_IOCTLS)),
    // Shared memory, and disk space past a file's end, are not counted by the limits.
    (SYS_mmap, When::NotAllBits(3, (MAP_SHARED | MAP_ANONYMOUS) as u32)),
    (SYS_fallocate, When::OneOf(1, &[0])),
    (SYS_prctl, When::OneOf(0, HARMLESS_PRCTLS)),
    (SYS_prlimit64, When::Null(2)),
    (SYS_sched_setaffinity, When::OneOf(0, &[0])),
    (SYS_sendto, When::Null(4)),
    (SYS_setsockopt, When::OneOf(1, HARMLESS_SOCKET_LEVELS)),
];

/// The profiler's runtime suspends the parent-death signal while it writes.
const HARMLESS_PRCTLS: &[u32] = &[
    PR_GET_NAME as u32, PR_SET_NAME as u32, PR_GET_PDEATHSIG as u32, PR_SET_PDEATHSIG as u32,
    PR_SET_VMA as u32, PR_GET_AUXV,
];
const HARMLESS_IOCTLS: &[u32] = &[
    TCGETS as u32,
    TCGETS2 as u32,
    TIOCGWINSZ as u32,
    FIONBIO as u32,
    FIONREAD as u32,
    FIOCLEX as u32,
    FIONCLEX as u32,
];
const HARMLESS_SOCKET_LEVELS: &[u32] = &[SOL_SOCKET as u32, IPPROTO_TCP as u32, IPPROTO_UDP as u32];

/// Filters the calling thread. It must already have given up new privileges, as Landlock has it do.
pub fn install() -> io::Result<OwnedFd> {
    let mut program = program();
    let program = sock_fprog { len: program.len() as u16, filter: program.as_mut_ptr() };
    // Without the second flag, kernels before 5.16 turn on mitigations that slow the test down.
    let flags = SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_SPEC_ALLOW;
    // SAFETY: the program outlives the call, which returns a new descriptor.
    unsafe {
        let listener = checked(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program))?;
        Ok(OwnedFd::from_raw_fd(listener as c_int))
    }
}

const ALLOW: sock_filter = statement(BPF_RET, SECCOMP_RET_ALLOW);
const NOTIFY: sock_filter = statement(BPF_RET, SECCOMP_RET_USER_NOTIF);

fn program() -> Vec<sock_filter> {
    let mut program = vec![
        load(offset_of!(seccomp_data, arch)),
        skip_if_equal(AUDIT_ARCH, 1, 0),
        statement(BPF_RET, SECCOMP_RET_KILL_PROCESS),
        load(offset_of!(seccomp_data, nr)),
    ];
    let mut add = |call: c_long, body: &[sock_filter]| {
        program.push(skip_if_equal(call as u32, 0, body.len()));
        program.extend(body);
    };
    for (call, when) in SOMETIMES_HARMLESS {
        add(*call, &when.body());
    }
    for call in HARMLESS.iter().chain(HARMLESS_HERE) {
        add(*call, &[ALLOW]);
    }
    // Its flags are behind a pointer. The C library falls back on `clone`.
    add(SYS_clone3, &[statement(BPF_RET, SECCOMP_RET_ERRNO | ENOSYS as u32)]);
    program.push(NOTIFY);
    program
}

impl When {
    fn body(&self) -> Vec<sock_filter> {
        let low_half = |index: usize| offset_of!(seccomp_data, args) + 8 * index;
        let search = |index: usize, values: &[u32], found, otherwise| {
            let tests = values.iter().flat_map(|value| [skip_if_equal(*value, 0, 1), found]);
            [load(low_half(index))].into_iter().chain(tests).chain([otherwise]).collect()
        };
        match *self {
            When::OneOf(index, values) => search(index, values, ALLOW, NOTIFY),
            When::NoneOf(index, values) => search(index, values, NOTIFY, ALLOW),
            When::NotAllBits(index, bits) => vec![
                load(low_half(index)),
                statement(BPF_ALU | BPF_AND, bits),
                skip_if_equal(bits, 1, 0),
                ALLOW,
                NOTIFY,
            ],
            When::Null(index) => vec![
                load(low_half(index)),
                skip_if_equal(0, 0, 3),
                load(low_half(index) + 4),
                skip_if_equal(0, 0, 1),
                ALLOW,
                NOTIFY,
            ],
        }
    }
}

const fn statement(code: u32, operand: u32) -> sock_filter {
    sock_filter { code: code as u16, jt: 0, jf: 0, k: operand }
}

fn load(offset: usize) -> sock_filter {
    statement(BPF_LD | BPF_W | BPF_ABS, offset as u32)
}

fn skip_if_equal(value: u32, then: usize, otherwise: usize) -> sock_filter {
    sock_filter { jt: then as u8, jf: otherwise as u8, ..statement(BPF_JMP | BPF_JEQ, value) }
}
