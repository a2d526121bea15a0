//! From the flags and the config file to the settings of a session.

use std::{
    collections::BTreeSet,
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
};

use agentcomp_front::links;
use agentcomp_protocol::{Error, Net, Result, Settings, bail, runtime};
use agentcomp_sandbox::{Binary, HostRule, home, shares};

use super::config::{self, Config};
use crate::arguments::NewSession;

/// The session, the bus and the registry need a few of their own.
const LEAST_PIDS: u64 = 16;

/// A flag replaces the config's value, or adds to its list. Also returns the app's variables.
pub fn resolve(start: &NewSession, config: Config) -> Result<(Settings, Vec<OsString>)> {
    let flags = &start.confinement;
    let variables =
        config.env.iter().map(|(name, value)| format!("{name}={value}").into()).chain(flags.env.clone()).collect();
    let (size, scale, owner) = (start.size.or(config.size), start.scale.or(config.scale), start.owner.clone());
    let plain = Settings {
        size,
        scale,
        owner,
        layer_shell: start.layer_shell,
        x11: start.x11,
        trace: start.trace.as_deref().map(trace_folder).transpose()?,
        video: start.video.as_deref().map(video_file).transpose()?,
        no_sandbox: flags.no_sandbox,
        ..Settings::default()
    };
    if scale.is_some_and(|scale| !scale.is_finite()) {
        bail!(Usage, "the scale is not a number; give one from 1 to 4");
    }
    if flags.no_sandbox {
        return Ok((Settings { net: Net::Host, ..plain }, variables));
    }

    let net = flags.net.or(config.net).unwrap_or_default();
    // With no network, the config's rules hold as they are. On the host's, they could not.
    let hosts = |given: &[String], configured: &[String]| -> Result<BTreeSet<_>> {
        let all = given.iter().chain(configured.iter().filter(|_| net != Net::None));
        all.map(|host| host.parse().map(|rule: HostRule| rule.to_string()).map_err(Into::into)).collect()
    };
    let (allow_host, block_host) =
        (hosts(&flags.allow_host, &config.allow_host)?, hosts(&flags.block_host, &config.block_host)?);
    if net != Net::Internet && allow_host.len() + block_host.len() > 0 {
        bail!(
            Usage,
            "--allow-host and --block-host only work with --net internet; use that, or leave them out{}",
            if net == Net::Host { ", of the config too" } else { "" }
        );
    }
    let (profile, pids) = (flags.profile.clone().or(config.profile), flags.pids.or(config.pids));
    profile.iter().try_for_each(|name| runtime::check_name(name, "profile"))?;
    if pids.is_some_and(|pids| pids < LEAST_PIDS) {
        bail!(Usage, "give --pids at least {LEAST_PIDS}; threads count too, and a browser has hundreds");
    }
    let share = checked_shares(flags.share.iter().chain(&config.share), true, &BTreeSet::new())?;
    let share_ro = checked_shares(flags.share_ro.iter().chain(&config.share_ro), false, &share)?;
    let allow_port = config.allow_port.iter().map(|port| port.get()).chain(flags.allow_port.clone()).collect();
    let memory = flags.memory.or(config.memory);
    Ok((
        Settings { share, share_ro, profile, net, allow_port, allow_host, block_host, memory, pids, ..plain },
        variables,
    ))
}

/// The real path of something that the session will write.
fn real(path: &Path) -> Result<PathBuf> {
    let route = links::Route::to(path)?;
    route.check([].iter()).map(|_| route.end)
}

fn trace_folder(path: &Path) -> Result<PathBuf> {
    let folder = real(path)?;
    fs::create_dir_all(&folder)
        .map(|()| folder)
        .map_err(Error::cannot(format_args!("make the folder {}", path.display())))
}

fn video_file(path: &Path) -> Result<PathBuf> {
    agentcomp_compositor::video_format(path)?;
    if path.is_symlink() {
        return Err(agentcomp_front::links::refusal(path));
    }
    real(path)
}

pub fn checked_shares<'a>(
    paths: impl Iterator<Item = &'a PathBuf>,
    writable: bool,
    beside: &BTreeSet<PathBuf>,
) -> Result<BTreeSet<PathBuf>> {
    let own = [
        runtime::xdg_folder("XDG_RUNTIME_DIR"),
        Some(runtime::fallback_folder()),
        home::state_folder().ok(),
        config::path(),
        // The next command would run an app's replacement unconfined.
        Binary::Front.path().ok().filter(|_| writable),
        Binary::Core.path().ok().filter(|_| writable),
    ];
    let own: Vec<_> = own.into_iter().flatten().collect();
    let routes = paths.map(|path| links::Route::to(path)).collect::<Result<Vec<_>>>()?;
    let real: BTreeSet<_> = routes.iter().map(|route| route.end.clone()).collect();
    for route in routes {
        // An earlier session may have left a link in what is about to be shared again.
        route.check(beside.iter().chain(real.iter().filter(|_| writable)))?;
        if !route.end.exists() {
            bail!(Usage, "cannot share {}: there is no such folder; give one that exists", route.end.display());
        }
        shares::check(&route.end, writable, &own)?;
    }
    Ok(real)
}
