//! Limits on the memory and the processes of a sandbox, in a control group below one of the user's.

use std::{
    fs::{self, File},
    io,
    os::fd::OwnedFd,
    path::{Path, PathBuf},
};

use crate::{Error, Result, policy::Limits};

const ROOT: &str = "/sys/fs/cgroup";
const PREFIX: &str = "agentcomp-";

/// The groups are removed when this is dropped, which works once they are empty.
#[derive(Default)]
pub struct Groups(Vec<PathBuf>);

impl Groups {
    pub fn create(limits: &Limits) -> Result<Self> {
        let mut groups = Self::default();
        // Each has its file in version 2 and in version 1, and then those that keep it from swapping instead.
        let memory = ("memory", limits.memory, ["memory.max", "memory.limit_in_bytes"]);
        for (controller, limit, files) in [memory, ("pids", limits.processes, ["pids.max"; 2])] {
            let Some(limit) = limit else { continue };
            let apply = |groups: &mut Self| {
                let folder = groups.add(controller)?;
                fs::write(folder.join(files[usize::from(!is_unified())]), limit.to_string())?;
                if controller == "memory" {
                    let (file, swap) =
                        if is_unified() { ("memory.swap.max", 0) } else { ("memory.memsw.limit_in_bytes", limit) };
                    // A kernel with no swap has no such file.
                    let _ = fs::write(folder.join(file), swap.to_string());
                }
                io::Result::Ok(())
            };
            apply(&mut groups).map_err(|cause| {
                Error::Limits(format!(
                    "cannot limit {controller}: no control group with that controller is yours to add to ({cause}); \
                     run agentcomp under `systemd-run --user --scope`, or leave the limit out"
                ))
            })?;
        }
        Ok(groups)
    }

    fn add(&mut self, controller: &str) -> io::Result<PathBuf> {
        let folder = parent(controller)?.join(format!("{PREFIX}{}", std::process::id()));
        if !self.0.contains(&folder) {
            fs::create_dir(&folder)?;
            self.0.push(folder.clone());
        }
        Ok(folder)
    }

    /// A process joins a group by writing "0" to one of these.
    pub fn doors(&self) -> io::Result<Vec<OwnedFd>> {
        self.0.iter().map(|folder| Ok(File::options().write(true).open(folder.join("cgroup.procs"))?.into())).collect()
    }
}

impl Drop for Groups {
    fn drop(&mut self) {
        self.0.iter().for_each(|folder| drop(fs::remove_dir(folder)));
    }
}

/// Removes the empty groups of sessions that were killed.
pub fn remove_abandoned() {
    let parents = ["memory", "pids"].into_iter().flat_map(parent);
    for entry in parents.flat_map(fs::read_dir).flatten().flatten() {
        let owner =
            entry.file_name().to_str().and_then(|name| Some(format!("/proc/{}/cwd", name.strip_prefix(PREFIX)?)));
        if owner.is_some_and(|owner| fs::read_link(owner).is_err_and(|cause| cause.kind() == io::ErrorKind::NotFound)) {
            let _ = fs::remove_dir(entry.path());
        }
    }
}

fn is_unified() -> bool {
    Path::new(ROOT).join("cgroup.controllers").exists()
}

fn parent(controller: &str) -> io::Result<PathBuf> {
    let hands_down = |folder: &Path| {
        fs::read_to_string(folder.join("cgroup.subtree_control"))
            .is_ok_and(|list| list.split_whitespace().any(|name| name == controller))
    };
    let found = find_parent(&fs::read_to_string("/proc/self/cgroup")?, controller, is_unified(), hands_down);
    found.ok_or(io::ErrorKind::Unsupported.into())
}

/// In version 2, a group with processes in it hands down no controllers, so ours goes beside it.
fn find_parent(
    memberships: &str,
    controller: &str,
    unified: bool,
    hands_down: impl Fn(&Path) -> bool,
) -> Option<PathBuf> {
    let wanted = if unified { "" } else { controller };
    let (_, own) = memberships
        .lines()
        .filter_map(|line| line.split_once(':')?.1.split_once(":/"))
        .find(|(names, _)| names.split(',').any(|name| name == wanted))?;
    let own = Path::new(ROOT).join(wanted).join(own);
    own.ancestors()
        .take_while(|folder| folder.starts_with(ROOT))
        .find(|folder| !unified || hands_down(folder))
        .map(Into::into)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_group_goes_below_the_nearest_that_hands_the_controller_down() {
        let slice = "/sys/fs/cgroup/user.slice/user@1000.service/app.slice";
        let found = find_parent("0::/user.slice/user@1000.service/app.slice/term.scope\n", "pids", true, |folder| {
            !folder.ends_with("term.scope")
        });
        assert_eq!(found, Some(slice.into()));
        assert_eq!(find_parent("0::/\n", "pids", true, |_| false), None);
        assert_eq!(
            find_parent("8:pids:/\n4:memory:/job\n0::/\n", "memory", false, |_| false),
            Some("/sys/fs/cgroup/memory/job".into())
        );
    }
}
