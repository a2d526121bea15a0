//! From what the user typed to a command that a session can run.

use std::{
    env,
    ffi::{OsStr, OsString},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use agentcomp_front::links;
use agentcomp_protocol::{Command, LaunchKind, Result, bail};
use agentcomp_sandbox::{HOME, SYSTEM_PATH};
use rustix::fs::OFlags;

use super::desktop_entry;
use crate::arguments::Start;

/// What a start's flags ask to have run, and how. `browser` is the config's.
pub fn chosen(start: &Start, browser: Option<&str>) -> Result<(LaunchKind, Vec<OsString>)> {
    let installed =
        |names: &[&str]| names.iter().find(|name| find(name.as_ref()).is_some()).map(|name| vec![name.into()]);
    if start.terminal.is_none() && start.cells != Default::default() {
        bail!(Usage, "--columns and --rows are for --terminal; other apps take --size");
    }
    Ok(match (&start.terminal, &start.browser) {
        (Some(Some(_)), _) if !start.command.is_empty() => {
            bail!(Usage, "give the terminal's command in quotes or after --, and not both")
        }
        (Some(Some(line)), _) => (LaunchKind::Terminal(start.cells), words(line)?),
        (Some(None), _) if start.command.is_empty() => {
            (LaunchKind::Terminal(start.cells), installed(&["bash", "sh"]).unwrap_or_default())
        }
        (Some(None), _) => (LaunchKind::Terminal(start.cells), start.command.clone()),
        (_, Some(_)) => match browser.map(words).transpose()?.or_else(|| installed(agentcomp_compositor::CHROMIUMS)) {
            Some(words) => (LaunchKind::Browser, words),
            None => bail!(
                AppFailed,
                "there is no Chromium on PATH; install the package chromium, or name one in the config as browser = \"/opt/chrome/chrome\""
            ),
        },
        _ if start.cdp && start.app.is_none() && start.command.is_empty() => {
            bail!(Usage, "--cdp needs an app; for a browser, use --browser")
        }
        _ => (
            if start.cdp { LaunchKind::DevTools } else { LaunchKind::Plain },
            start.app.as_deref().map_or(Ok(start.command.clone()), words)?,
        ),
    })
}

/// Splits `--app` as a shell would, unless it names a desktop file.
fn words(app: &str) -> Result<Vec<OsString>> {
    let words = match shlex::split(app) {
        _ if app.contains('/') && is_executable(app.as_ref()) => vec![app.into()],
        Some(words) if !words.is_empty() => words,
        Some(_) => bail!(Usage, "--app is empty; give a command line, or leave it out for an empty session"),
        None => bail!(Usage, "--app {app:?} has a quote that is not closed"),
    };
    let is_program = !words[0].ends_with(".desktop") && find(words[0].as_ref()).is_some();
    let entry = if is_program { None } else { desktop_entry::command(&words[0], &words[1..])? };
    Ok(entry.unwrap_or(words).into_iter().map(Into::into).collect())
}

/// Opens the program now, so that what runs is what is on disk at this moment.
pub fn command(mut arguments: Vec<OsString>, environment: Vec<OsString>) -> Result<Command> {
    let mut program = None;
    if let Some(name) = arguments.first_mut() {
        let has_folder = name.as_encoded_bytes().contains(&b'/');
        let found = find(name);
        // The sandbox has a home, a /tmp and maybe a PATH that we cannot search from here.
        let may_be_inside = match has_folder {
            true => [HOME, "/tmp"].iter().any(|folder| Path::new(name).starts_with(folder)),
            false => environment.iter().any(|variable| variable.as_encoded_bytes().starts_with(b"PATH=")),
        };
        match found {
            Some(path) => {
                // Through a link of an app's, it is only found if the sandbox sees where that leads.
                program = links::open(&path, OFlags::RDONLY, 0).ok().map(Into::into);
                if has_folder {
                    *name = path.into();
                }
            }
            None if has_folder && Path::new(name).exists() => {
                bail!(AppFailed, "{name:?} is not an executable file; `chmod +x` it, or name the program that opens it")
            }
            None if may_be_inside => {}
            None => bail!(AppFailed, "there is no program {name:?}; install it, or give its path, such as ./build/app"),
        }
    }
    let directory = env::current_dir().ok().and_then(|directory| directory.into_os_string().into_string().ok());
    Ok(Command { arguments, program, directory, environment })
}

fn find(name: &OsStr) -> Option<PathBuf> {
    if name.as_encoded_bytes().contains(&b'/') {
        // The last part stays as it is: a program may go by the name or the place of its link.
        let path = std::path::absolute(name).ok()?;
        let folder = links::Route::to(path.parent()?).ok().filter(|route| route.check([].iter()).is_ok());
        return Some(folder.map_or(path.clone(), |folder| folder.end.join(path.file_name().unwrap_or_default())))
            .filter(|path| is_executable(path));
    }
    let own = env::var_os("PATH").unwrap_or_default();
    env::split_paths(&own)
        .chain(env::split_paths(SYSTEM_PATH))
        .map(|folder| folder.join(name))
        .find(|path| is_executable(path))
}

fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|found| found.is_file() && found.permissions().mode() & 0o111 != 0)
}
