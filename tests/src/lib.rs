//! What the end-to-end tests share. They use the built binary as a user would.

mod clock;
mod desk;
mod events;
pub mod host;
mod human;
mod picture;
mod probe;
pub mod processes;
mod servers;
pub mod wire;

use std::{
    path::PathBuf,
    time::{Duration, Instant},
};

pub use clock::Clock;
pub use desk::{CONFIG, Desk, Outcome, find, flatten};
pub use events::Events;
pub use human::Human;
pub use picture::Picture;
pub use probe::{Probe, Toolkit};
pub use servers::{Playwright, Server};

/// Long enough for a busy machine. Nothing waits this long unless the test is about to fail.
pub const DEADLINE: Duration = Duration::from_secs(60);

/// For what no event tells of, such as a peer's pixels.
#[track_caller]
pub fn poll<T>(what: &str, attempt: impl FnMut() -> Option<T>) -> T {
    poll_every(Duration::from_millis(2), what, attempt)
}

#[track_caller]
pub fn poll_every<T>(period: Duration, what: &str, mut attempt: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + DEADLINE / 3;
    while Instant::now() < deadline {
        match attempt() {
            Some(value) => return value,
            None => std::thread::sleep(period),
        }
    }
    panic!("no {what}")
}

pub fn repository() -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).parent().unwrap().into()
}

/// The binary that was built beside this test.
pub fn binary() -> PathBuf {
    let path = std::env::current_exe().unwrap().ancestors().nth(2).unwrap().join("agentcomp");
    assert!(path.exists(), "{} is not built; run `make test`", path.display());
    path
}

/// Puts both of our executables in a folder.
pub fn install(folder: &std::path::Path) {
    std::fs::create_dir_all(folder).unwrap();
    for name in ["agentcomp", "agentcomp-core"] {
        let (from, to) = (binary().with_file_name(name), folder.join(name));
        // If we wrote the copy, a child that another thread forks meanwhile would keep it from being run.
        let copies = || std::process::Command::new("cp").args([&from, &to]).status().unwrap().success();
        assert!(std::fs::hard_link(&from, &to).is_ok() || copies());
    }
}

/// One that `make test` has installed beside the build.
pub fn fetched(program: &str) -> String {
    let path =
        repository().join(std::env::var("PROGRAMS").unwrap_or("target/programs".into())).join("bin").join(program);
    assert!(path.exists(), "{} is not installed; run `make test`", path.display());
    path.to_str().unwrap().into()
}

/// Where the toolkit matrix leaves its results.
pub fn matrix_folder() -> PathBuf {
    binary().ancestors().nth(2).unwrap().join("matrix")
}

/// For the benchmark and the soak: whether the first argument picks a part. Fails if it picks none of these.
pub fn picker(parts: &[&str]) -> impl Fn(&str) -> bool + use<> {
    let only = std::env::args().skip(1).find(|argument| !argument.starts_with('-')).unwrap_or_default().to_lowercase();
    let with_toolkits = |part: &&str| Toolkit::ALL.map(|toolkit| format!("{part}-{toolkit:?}").to_lowercase());
    assert!(
        parts.iter().flat_map(with_toolkits).any(|name| name.contains(&only)),
        "ONLY is a part of one of {parts:?}, or a toolkit"
    );
    move |name| name.to_lowercase().contains(&only)
}
