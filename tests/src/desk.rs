//! One user's sessions, apart from those of every other test.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    os::unix::{
        fs::{PermissionsExt, chown},
        process::CommandExt,
    },
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    sync::Mutex,
};

use rustix::{
    event::{PollFd, PollFlags, poll},
    fs::{CWD, Mode, mkfifoat},
    process::{Pid, PidfdFlags, Signal, pidfd_open, pidfd_send_signal},
};
use serde_json::Value;
use tempfile::TempDir;

use crate::{DEADLINE, Picture, install, processes::Process, repository};

const NOBODY: u32 = 65_534;

pub const CONFIG: &str = "home/.config/agentcomp/config.toml";

pub struct Desk {
    root: TempDir,
    /// Whether commands run as root if the tests do not, and as a plain user if they do.
    other_user: bool,
    /// The process whose namespaces commands run in, if the desk has a network of its own.
    network: Option<Child>,
    variables: Mutex<Vec<(String, String)>>,
}

#[derive(Debug)]
pub struct Outcome {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

/// Under `nohup` or in a background job, every program would inherit that. A handler is not inherited.
fn stop_passing_on_ignored_signals() {
    extern "C" fn nothing(_: i32) {}
    for signal in [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT] {
        // SAFETY: the action is plain data, and the handler does nothing.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            if libc::sigaction(signal, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN {
                libc::signal(signal, nothing as *const () as libc::sighandler_t);
            }
        }
    }
}

impl Default for Desk {
    fn default() -> Self {
        Self::for_user(false)
    }
}

impl Desk {
    pub fn for_user(other_user: bool) -> Self {
        stop_passing_on_ignored_signals();
        let root = tempfile::Builder::new().prefix("agentcomp-test-").tempdir().unwrap();
        let desk = Self { root, other_user, network: None, variables: Mutex::default() };
        fs::set_permissions(desk.root.path(), fs::Permissions::from_mode(0o755)).unwrap();
        for folder in ["run", "home", "share", "work", "apps"] {
            fs::create_dir(desk.path(folder)).unwrap();
            desk.own(&desk.path(folder));
        }
        // Browsers call home by themselves. Only the tests of the gate open it, in a network of their own.
        desk.write(CONFIG, "net = \"none\"\n");
        // Copies, since another user may not be able to read the checkout.
        for app in fs::read_dir(repository().join("tests/apps")).unwrap().flatten().filter(|app| app.path().is_file()) {
            fs::copy(app.path(), desk.path("apps").join(app.file_name())).unwrap();
        }
        install(&desk.path(""));
        desk
    }

    /// A desk on the host of `tests/apps/network.sh`, with no config file.
    pub fn with_network() -> Self {
        let mut desk = Self::default();
        fs::remove_file(desk.path(CONFIG)).unwrap();
        let mut command = desk.program("unshare");
        command.args("--map-root-user --mount --net --pid --fork --kill-child sh apps/network.sh".split(' '));
        let mut network =
            command.current_dir(desk.path("")).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let said = BufReader::new(network.stdout.take().unwrap()).lines().next();
        desk.network = Some(network);
        assert_eq!(said.expect("the test's network could not be made").unwrap(), "ready");
        desk
    }

    fn is_nobody(&self) -> bool {
        self.other_user && rustix::process::geteuid().is_root()
    }

    /// Gives a file to the desk's user.
    pub fn own(&self, path: &Path) {
        if self.is_nobody() {
            chown(path, Some(NOBODY), Some(NOBODY)).unwrap();
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    /// The same as text, for a command line.
    pub fn at(&self, name: &str) -> String {
        self.path(name).to_str().unwrap().into()
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> String {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
        self.own(&self.path(name));
        self.at(name)
    }

    /// Makes a FIFO in the shared folder.
    pub fn fifo(&self, name: &str) -> String {
        let name = (0..).map(|n| format!("share/.{name}-{n}")).find(|name| !self.path(name).exists()).unwrap();
        mkfifoat(CWD, self.path(&name), Mode::RUSR | Mode::WUSR).unwrap();
        self.own(&self.path(&name));
        self.at(&name)
    }

    /// A program that has no network but a loopback of its own, is not root, and ends with all of
    /// its children when it is killed.
    pub fn offline(&self, program: &str) -> Command {
        let mut command = self.program("bwrap");
        command.args(
            "--dev-bind / / --proc /proc --unshare-user --uid 1000 --gid 1000 --unshare-net --unshare-pid --die-with-parent"
                .split(' '),
        );
        command.arg(program);
        command
    }

    /// Any program, with the desk's user and environment.
    pub fn program(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        // To search another PATH than its own, std forks, and in a large process that takes a millisecond longer.
        let found = [self.path(""), "/usr/bin".into()]
            .map(|folder| folder.join(program.as_ref()))
            .into_iter()
            .find(|path| path.is_file());
        let mut command = Command::new(found.as_deref().map_or(program.as_ref(), Path::as_os_str));
        command.arg0(&program);
        if let Some(network) = &self.network {
            command = Command::new("nsenter");
            command.args([
                "--user",
                "--mount",
                "--net",
                "--preserve-credentials",
                "--target",
                &network.id().to_string(),
            ]);
            command.arg(format!("--wd={}", self.at("work"))).arg(program);
        } else if self.is_nobody() {
            command.uid(NOBODY).gid(NOBODY);
        } else if self.other_user {
            command = Command::new("unshare");
            command.arg("--map-root-user").arg(program);
        }
        command
            .env_clear()
            .env("PATH", format!("{}:/usr/bin:/bin", self.at("")))
            .current_dir(self.path("work"))
            .stdin(Stdio::null());
        command.env("HOME", self.path("home")).env("XDG_RUNTIME_DIR", self.path("run"));
        command.envs(self.variables.lock().unwrap().clone());
        command
    }

    /// Sets a variable for every program from now on.
    pub fn set_variable(&self, name: &str, value: &str) {
        self.variables.lock().unwrap().push((name.into(), value.into()));
    }

    /// A client of the default session, for programs with one thread that reads the environment.
    pub fn client(&self) -> agentcomp_protocol::Client {
        // SAFETY: the benchmark and the soak call this while no other thread reads the environment.
        unsafe { std::env::set_var("XDG_RUNTIME_DIR", self.path("run")) };
        agentcomp_protocol::Client::connect("default").unwrap()
    }

    /// Starts a command, to be finished with [`Outcome::from`].
    pub fn begin(&self, arguments: &[&str]) -> Child {
        self.command(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.program(self.path("agentcomp"));
        command.args(arguments);
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Outcome {
        Outcome::of(&mut self.command(arguments))
    }

    pub fn feed(&self, arguments: &[&str], input: &str) -> Outcome {
        let mut child = self.begin(arguments);
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        child.into()
    }

    /// Runs a command that has to succeed, and returns what it printed.
    #[track_caller]
    pub fn ok(&self, arguments: &[&str]) -> String {
        let outcome = self.run(arguments);
        assert!(outcome.status == 0, "{arguments:?}: {}{}", outcome.stdout, outcome.stderr);
        outcome.stdout
    }

    #[track_caller]
    pub fn json(&self, arguments: &[&str]) -> Value {
        serde_json::from_str(&self.ok(&[&["--json"], arguments].concat())).unwrap()
    }

    /// Runs a command that has to fail with this status and kind, and returns its message.
    #[track_caller]
    pub fn fails(&self, arguments: &[&str], status: i32, kind: &str) -> String {
        let outcome = self.run(&[&["--json"], arguments].concat());
        let error = &serde_json::from_str::<Value>(&outcome.stdout).expect(&outcome.stderr)["error"];
        assert_eq!((outcome.status, error["kind"].as_str()), (status, Some(kind)), "{arguments:?}: {}", outcome.stdout);
        error["message"].as_str().unwrap().into()
    }

    /// Runs a shell script under `run`, with these flags.
    pub fn under_run(&self, flags: &[&str], script: &str) -> Outcome {
        self.begin(&[&["run"], flags, &["--", "sh", "-ec", script]].concat()).into()
    }

    /// Runs a shell script in the default session's sandbox.
    pub fn inside(&self, script: &str) -> Outcome {
        self.run(&["exec", "--", "sh", "-c", script])
    }

    #[track_caller]
    pub fn screenshot(&self, flags: &[&str]) -> Picture {
        self.ok(&[&["screenshot", "shot.png"], flags].concat());
        Picture::read(&self.path("work/shot.png"))
    }

    /// The visible node with this name. A label gives way to what it labels.
    #[track_caller]
    pub fn node(&self, name: &str) -> Value {
        let tree = self.json(&["ui"]);
        find(&tree, name).unwrap_or_else(|| panic!("no {name:?} in:\n{}", self.ok(&["ui"]))).clone()
    }

    /// The target that means the node with this name.
    #[track_caller]
    pub fn reference(&self, name: &str) -> String {
        format!("@{}", self.node(name)["ref"].as_str().unwrap())
    }
}

impl Drop for Desk {
    fn drop(&mut self) {
        for session in fs::read_dir(self.path("run/agentcomp")).into_iter().flatten().flatten() {
            let name = session.file_name().into_string().unwrap();
            if std::thread::panicking() {
                eprintln!("logs of {name}:\n{}", self.run(&["-s", &name, "logs", "--timeout", "0"]).stdout);
            }
            // A pause holds `stop`, and no signal.
            if self.run(&["-s", &name, "stop", "--force", "--timeout", "0"]).status == 5 {
                let session = Process::of_state(&self.json(&["-s", &name, "state"]));
                session.signal(Signal::TERM);
                session.wait_for_end();
            }
        }
        // Waiting closes its input, which ends it.
        self.network.iter_mut().for_each(|network| drop(network.wait()));
    }
}

impl Outcome {
    pub fn of(command: &mut Command) -> Self {
        command
            .output()
            .unwrap_or_else(|cause| panic!("cannot run {command:?}: {cause}; `make deps` installs it"))
            .into()
    }
}

impl From<Child> for Outcome {
    fn from(child: Child) -> Self {
        // A parked command would wait for ten minutes.
        let process = pidfd_open(Pid::from_child(&child), PidfdFlags::empty()).unwrap();
        std::thread::spawn(move || {
            let _ = poll(&mut [PollFd::new(&process, PollFlags::IN)], Some(&DEADLINE.try_into().unwrap()));
            pidfd_send_signal(&process, Signal::KILL)
        });
        child.wait_with_output().unwrap().into()
    }
}

impl From<std::process::Output> for Outcome {
    fn from(output: std::process::Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { status: output.status.code().unwrap_or(-1), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }
}

/// Every node of a tree, or below a node, in reading order.
pub fn flatten(tree: &Value) -> Vec<&Value> {
    let children = tree.get("windows").unwrap_or(&tree["children"]).as_array().unwrap();
    children.iter().flat_map(|child| [vec![child], flatten(child)].concat()).collect()
}

pub fn find<'a>(tree: &'a Value, name: &str) -> Option<&'a Value> {
    flatten(tree).into_iter().filter(|node| node["name"] == name).min_by_key(|node| node["role"] == "text")
}
