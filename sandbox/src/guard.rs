//! Keeping apps from making, in a writable share, what would later run as the user.
//!
//! What exists when the session starts is mounted read-only. What does not exist cannot be, and a sweep could not
//! tell an app's new file from the user's. So the kernel asks this guard about each call that writes under a name.

use std::{
    cell::Cell,
    collections::BTreeSet,
    ffi::OsStr,
    fs, io,
    os::{
        fd::{AsFd, AsRawFd, FromRawFd, OwnedFd},
        unix::ffi::OsStrExt,
    },
    path::{Path, PathBuf},
    thread,
};

use libc::{c_long, seccomp_notif, sock_filter};
use rustix::{
    event::{PollFd, PollFlags, poll},
    fs::{AtFlags, Mode, OFlags, ResolveFlags, StatxFlags, openat2, statx},
    io::Errno,
    process::{Pid, PidfdFlags, PidfdGetfdFlags, pidfd_getfd, pidfd_open},
};

use crate::{HOME, Notify, RUNTIME, autorun};

/// The mounts that are the sandbox's own.
const PRIVATE: [&str; 4] = ["/", HOME, RUNTIME, "/dev/shm"];
/// As many as the kernel follows.
const MAX_LINKS: usize = 40;

/// An app that keeps trying must not push all else out of the logs.
const MAX_REPORTS: usize = 100;
const WRITING: u32 = (libc::O_WRONLY | libc::O_RDWR | libc::O_CREAT | libc::O_TRUNC) as u32;

/// Which arguments of a call hold a path: that of its folder's fd, if it takes one, and that of its text.
type Arguments = (Option<usize>, usize);

#[derive(Clone, Copy, PartialEq)]
enum Effect {
    /// It follows a link. If this argument has its flags, it may only read.
    Opens(Option<usize>),
    MakesFolder,
    /// It makes or removes the name itself.
    Names,
    Links,
    /// It gives a new name to what these arguments name.
    Moves(Arguments),
}

const CALLS: &[(c_long, Arguments, Effect)] = &[
    (libc::SYS_openat, (Some(0), 1), Effect::Opens(Some(2))),
    (libc::SYS_openat2, (Some(0), 1), Effect::Opens(None)),
    (libc::SYS_mkdirat, (Some(0), 1), Effect::MakesFolder),
    (libc::SYS_mknodat, (Some(0), 1), Effect::Names),
    (libc::SYS_unlinkat, (Some(0), 1), Effect::Names),
    (libc::SYS_truncate, (None, 0), Effect::Opens(None)),
    (libc::SYS_linkat, (Some(2), 3), Effect::Moves((Some(0), 1))),
    (libc::SYS_symlinkat, (Some(1), 2), Effect::Links),
    (libc::SYS_renameat, (Some(2), 3), Effect::Moves((Some(0), 1))),
    (libc::SYS_renameat2, (Some(2), 3), Effect::Moves((Some(0), 1))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_open, (None, 0), Effect::Opens(Some(1))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_creat, (None, 0), Effect::Opens(None)),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_mkdir, (None, 0), Effect::MakesFolder),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_mknod, (None, 0), Effect::Names),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_unlink, (None, 0), Effect::Names),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_link, (None, 1), Effect::Moves((None, 0))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_symlink, (None, 1), Effect::Links),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_rename, (None, 1), Effect::Moves((None, 0))),
];

/// Runs in init, and binds all that it starts. Returns the fd on which the kernel asks, and then the private mounts.
pub(crate) fn install() -> io::Result<Vec<OwnedFd>> {
    let mounts = PRIVATE.iter().map(|path| rustix::fs::open(*path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty()));
    let mounts = mounts.collect::<Result<Vec<_>, _>>()?;
    let step = |code: u32, k: u32, jf: u8| sock_filter { code: code as u16, jt: 0, jf, k };
    let load = |offset: usize| step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, offset as u32, 0);
    let [ask, allow] =
        [libc::SECCOMP_RET_USER_NOTIF, libc::SECCOMP_RET_ALLOW].map(|verdict| step(libc::BPF_RET, verdict, 0));
    // The sandbox's other filter has ruled out the call numbers of other architectures.
    let mut program = vec![load(0)];
    for &(number, _, effect) in CALLS {
        let verdict = match effect {
            Effect::Opens(Some(flags)) => {
                let low_half = std::mem::offset_of!(libc::seccomp_data, args) + 8 * flags;
                vec![load(low_half), step(libc::BPF_JMP | libc::BPF_JSET, WRITING, 1), ask, allow]
            }
            _ => vec![ask],
        };
        program.push(step(libc::BPF_JMP | libc::BPF_JEQ, number as u32, verdict.len() as u8));
        program.extend(verdict);
    }
    program.push(allow);
    let filter = libc::sock_fprog { len: program.len() as u16, filter: program.as_mut_ptr() };
    // SAFETY: the filter points to a live program of the stated length, and nothing else owns the new fd.
    let set = |flags: libc::c_ulong| unsafe {
        let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | flags;
        match libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &filter) {
            -1 => Err(io::Error::last_os_error()),
            fd => Ok(OwnedFd::from_raw_fd(fd as i32)),
        }
    };
    // From Linux 5.19, a signal need not interrupt a call that we are looking at.
    let listener = set(libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV).or_else(|_| set(0))?;
    Ok([listener].into_iter().chain(mounts).collect())
}

struct Guard {
    listener: OwnedFd,
    private: Vec<u64>,
    shares: BTreeSet<PathBuf>,
    /// What runs whatever its name, such as a repository's hooks.
    known: BTreeSet<PathBuf>,
    notify: Notify,
    refusals: Cell<usize>,
}

/// Answers the kernel on a thread, until the sandbox has gone. `fds` are those of [`install`].
pub(crate) fn serve(
    mut fds: Vec<OwnedFd>,
    shares: BTreeSet<PathBuf>,
    known: BTreeSet<PathBuf>,
    notify: Notify,
) -> io::Result<()> {
    let private = fds.split_off(fds.len().min(1)).iter().map(mount_of).collect::<Result<_, _>>()?;
    let guard = Guard {
        listener: fds.pop().ok_or(io::ErrorKind::Unsupported)?,
        private,
        shares,
        known,
        notify,
        refusals: Cell::default(),
    };
    thread::Builder::new().spawn(move || while guard.answer_one() {}).map(drop)
}

fn mount_of(file: &impl AsFd) -> Result<u64, Errno> {
    statx(file, "", AtFlags::EMPTY_PATH, StatxFlags::MNT_ID).map(|found| found.stx_mnt_id)
}

/// Where a path of an app's leads.
struct Place {
    /// As the app sees it, with no links in it.
    path: PathBuf,
    mount: u64,
}

impl Guard {
    fn answer_one(&self) -> bool {
        let mut fds = [PollFd::new(&self.listener, PollFlags::IN)];
        if rustix::io::retry_on_intr(|| poll(&mut fds, None)).is_err() || fds[0].revents().contains(PollFlags::HUP) {
            return false;
        }
        // SAFETY: a question is plain data, which the kernel wants zeroed, and the pointer is to a live one.
        let question = unsafe {
            let mut question: seccomp_notif = std::mem::zeroed();
            (libc::ioctl(self.listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &mut question) == 0)
                .then_some(question)
        };
        // The caller may have been interrupted meanwhile.
        let Some(question) = question else { return true };
        let (error, flags) = match self.judge(&question) {
            Ok(()) => (0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
            Err(cause) => (-cause.raw_os_error(), 0),
        };
        let answer = libc::seccomp_notif_resp { id: question.id, val: 0, error, flags };
        // SAFETY: the pointer is to a live answer.
        unsafe { libc::ioctl(self.listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &answer) };
        true
    }

    fn judge(&self, question: &seccomp_notif) -> Result<(), Errno> {
        let call = CALLS.iter().find(|call| call.0 == c_long::from(question.data.nr));
        let Some(&(_, arguments, effect)) = call else { return Ok(()) };
        let caller = Caller { question, folder: PathBuf::from(format!("/proc/{}", question.pid)) };
        // Its flags are the first field of the structure that its third argument points to.
        if call.is_some_and(|call| call.0 == libc::SYS_openat2)
            && caller.read(2)?.first_chunk().is_some_and(|flags| u32::from_ne_bytes(*flags) & WRITING == 0)
        {
            return Ok(());
        }
        let Some(place) = caller.place(arguments, matches!(effect, Effect::Opens(_)))? else { return Ok(()) };
        let is_shared = !self.private.contains(&place.mount);
        let runs = is_shared && self.runs(&place.path);
        let is_refused = match effect {
            Effect::MakesFolder if runs && caller.open(&place.path).is_ok() => return Err(Errno::EXIST),
            Effect::Links => runs || (is_shared && self.is_above_known(&place.path)),
            // An exchange writes under both names.
            Effect::Moves(from) if is_shared && !runs => caller
                .place(from, false)?
                .is_some_and(|from| self.runs(&from.path) || self.leaves_outputs(&caller, &from.path, &place.path)),
            _ => runs,
        };
        if is_refused {
            if self.refusals.replace(self.refusals.get() + 1) < MAX_REPORTS {
                (self.notify)(format!(
                    "refused to write {:?}, since your shell, editor, agent or version control would run it",
                    place.path
                ));
            }
            return Err(Errno::ACCESS);
        }
        Ok(())
    }

    fn in_share<'a>(&self, path: &'a Path) -> &'a Path {
        self.shares.iter().rev().find_map(|share| path.strip_prefix(share).ok()).unwrap_or(path)
    }

    fn runs(&self, path: &Path) -> bool {
        autorun::covers(self.in_share(path)) || path.ancestors().any(|outer| self.known.contains(outer))
    }

    /// A link or a folder that came here would bring its own in the place of something that runs.
    fn is_above_known(&self, path: &Path) -> bool {
        self.known.iter().any(|known| known.starts_with(path))
    }

    /// Whether a move would bring something that runs out from among the build outputs.
    fn leaves_outputs(&self, caller: &Caller, from: &Path, to: &Path) -> bool {
        let is_output = |path| self.in_share(path).iter().any(autorun::is_output);
        let holds_any = |folder: OwnedFd| !autorun::within(&own_path(&folder)).is_empty();
        self.is_above_known(to) || (is_output(from) && !is_output(to) && caller.open(from).is_ok_and(holds_any))
    }
}

fn own_path(file: &OwnedFd) -> PathBuf {
    format!("/proc/self/fd/{}", file.as_raw_fd()).into()
}

/// The thread whose call waits for our answer.
struct Caller<'a> {
    question: &'a seccomp_notif,
    folder: PathBuf,
}

impl Caller<'_> {
    /// The memory that an argument points to, as far as a path can reach.
    fn read(&self, argument: usize) -> Result<Vec<u8>, Errno> {
        let mut bytes = vec![0; libc::PATH_MAX as usize];
        let ours = libc::iovec { iov_base: bytes.as_mut_ptr().cast(), iov_len: bytes.len() };
        // The second part may be on a page that is not there.
        let start = self.question.data.args[argument] as usize;
        let first = bytes.len() - start % bytes.len();
        let theirs = [(start, first), (start.wrapping_add(first), bytes.len() - first)]
            .map(|(address, iov_len)| libc::iovec { iov_base: address as *mut _, iov_len });
        // Unlike `/proc/PID/mem`, this also reads a program that has made itself not dumpable, as our terminal has.
        // SAFETY: only `bytes` is written, within its length.
        let length = unsafe { libc::process_vm_readv(self.question.pid as i32, &ours, 1, theirs.as_ptr(), 2, 0) };
        bytes.truncate(usize::try_from(length).map_err(|_| Errno::FAULT)?);
        Ok(bytes)
    }

    /// The path of one of its fds. The list of those is closed to us if it is not dumpable.
    fn path_of(&self, fd: i32) -> Option<PathBuf> {
        fs::read_link(self.folder.join(format!("fd/{fd}"))).ok().or_else(|| {
            let status = fs::read_to_string(self.folder.join("status")).ok()?;
            let leader = status.lines().find_map(|line| line.strip_prefix("Tgid:"))?.trim().parse().ok()?;
            let process = pidfd_open(Pid::from_raw(leader)?, PidfdFlags::empty()).ok()?;
            fs::read_link(own_path(&pidfd_getfd(process, fd, PidfdGetfdFlags::empty()).ok()?)).ok()
        })
    }

    fn text(&self, argument: usize) -> Result<PathBuf, Errno> {
        Ok(OsStr::from_bytes(self.read(argument)?.split(|&byte| byte == 0).next().unwrap_or_default()).into())
    }

    fn open(&self, path: &Path) -> Result<OwnedFd, Errno> {
        let flags = OFlags::PATH | OFlags::CLOEXEC;
        let root = rustix::fs::open(self.folder.join("root"), flags, Mode::empty())?;
        // The kernel gives up on a `..` if any rename happens meanwhile.
        let attempt =
            || openat2(&root, path, flags, Mode::empty(), ResolveFlags::IN_ROOT | ResolveFlags::NO_MAGICLINKS);
        std::iter::repeat_with(attempt)
            .take(100)
            .find(|opened| !matches!(opened, Err(Errno::AGAIN)))
            .unwrap_or(Err(Errno::AGAIN))
    }

    /// `None` for a harmless name that only the caller can resolve, such as `/dev/stdout`, or that nobody can.
    fn place(&self, (folder, text): Arguments, follows: bool) -> Result<Option<Place>, Errno> {
        let given = self.text(text)?;
        let base = match folder.map(|folder| self.question.data.args[folder] as i32) {
            _ if given.is_absolute() => PathBuf::new(),
            None | Some(libc::AT_FDCWD) => fs::read_link(self.folder.join("cwd")).unwrap_or_default(),
            Some(fd) => self.path_of(fd).unwrap_or_default(),
        };
        let mut whole = base.join(&given);
        let place = |file: OwnedFd, name: Option<&OsStr>| {
            let mut path = fs::read_link(own_path(&file)).map_err(|_| Errno::NAMETOOLONG)?;
            path.extend(name);
            Ok(Place { path, mount: mount_of(&file)? })
        };
        let existing = follows.then(|| self.open(&whole).ok()).flatten().map(|file| place(file, None));
        let new = || {
            for _ in 0..=MAX_LINKS {
                let folder = self.open(whole.parent().unwrap_or(&whole))?;
                // To open a link that leads nowhere makes the file that it names.
                match fs::read_link(own_path(&folder).join(whole.file_name().unwrap_or_default())) {
                    Ok(target) if follows => whole = whole.with_file_name(target),
                    _ => return place(folder, whole.file_name()),
                }
            }
            Err(Errno::LOOP)
        };
        match existing.unwrap_or_else(new) {
            Err(cause) if given.iter().any(autorun::is_name) || autorun::covers(&given) => Err(cause),
            found => Ok(found.ok()),
        }
    }
}
