//! The system calls that apps may not make.
//!
//! Namespaces and mounts stay allowed: browsers build their own sandboxes from them.

use std::collections::BTreeMap;

use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen::Dword, SeccompCmpOp::Eq, SeccompCondition,
    SeccompFilter, SeccompRule,
};

const DENIED: &[libc::c_long] = &[
    // The user's keyrings are not namespaced.
    libc::SYS_add_key,
    libc::SYS_keyctl,
    libc::SYS_request_key,
    // Large parts of the kernel that desktop apps do without. io_uring would also bypass this filter.
    libc::SYS_bpf,
    libc::SYS_io_uring_enter,
    libc::SYS_io_uring_register,
    libc::SYS_io_uring_setup,
    libc::SYS_perf_event_open,
    libc::SYS_userfaultfd,
    // The host's own affairs.
    libc::SYS_acct,
    libc::SYS_delete_module,
    libc::SYS_finit_module,
    libc::SYS_init_module,
    libc::SYS_kexec_load,
    libc::SYS_open_by_handle_at,
    libc::SYS_quotactl,
    libc::SYS_syslog,
];

/// The filter, in the form that `bwrap --seccomp` reads.
pub fn filter() -> Result<Vec<u8>, BackendError> {
    let when = |argument, value| SeccompRule::new(vec![SeccompCondition::new(argument, Dword, Eq, value)?]);
    let mut rules: BTreeMap<_, _> = DENIED.iter().map(|&call| (call, vec![])).collect();
    // Typing into a terminal.
    rules.insert(libc::SYS_ioctl, vec![when(1, libc::TIOCSTI)?, when(1, libc::TIOCLINUX)?]);
    // A virtual machine's channel to its host ignores network namespaces.
    rules.insert(libc::SYS_socket, vec![when(0, libc::AF_VSOCK as u64)?]);
    let deny = SeccompAction::Errno(libc::EPERM as u32);
    let filter = SeccompFilter::new(rules, SeccompAction::Allow, deny, std::env::consts::ARCH.try_into()?)?;
    let program = BpfProgram::try_from(filter)?.into_iter().map(|i| (i.code, i.jt, i.jf, i.k));

    // x86-64 has a second set of call numbers, from bit 30 up, that the rules above would miss.
    let other_numbers = [
        ((libc::BPF_LD | libc::BPF_W | libc::BPF_ABS) as u16, 0, 0, 0),
        ((libc::BPF_JMP | libc::BPF_JGE) as u16, 0, 1, 1 << 30),
        (libc::BPF_RET as u16, 0, 0, libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32),
    ];
    let encode =
        |(code, jt, jf, k): (u16, u8, u8, u32)| [&code.to_ne_bytes()[..], &[jt, jf], &k.to_ne_bytes()].concat();
    Ok(other_numbers.into_iter().chain(program).flat_map(encode).collect())
}
