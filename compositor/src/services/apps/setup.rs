//! From a session's settings to its sandbox, and to what programs find there.

use std::{
    collections::BTreeSet,
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
};

use agentcomp_protocol::{Error, Net, Result, Settings, runtime};
use agentcomp_sandbox::{Limits, Network, OWN_FOLDER, Policy, RUNTIME, SYSTEM_PATH, Sandbox, Setup, home::Home, lent};

use super::{
    BUS_SOCKET, WAYLAND_SOCKET, X11_SOCKET,
    surroundings::{self, AUTHORITY, Platform, SETTINGS_INSIDE, Surroundings},
};

/// What the sandbox is made for. `folder` holds the sockets that apps connect to.
pub struct Site<'a> {
    pub session: &'a str,
    pub settings: &'a Settings,
    pub folder: &'a Path,
    /// The same by a path that leaves room for a socket's name in an address.
    pub short_folder: &'a Path,
    pub x11: Option<X11>,
    /// Whether apps are to know of nothing but X11.
    pub only_x11: bool,
}

/// The X display that apps are to use.
pub struct X11 {
    pub number: u32,
    pub socket: PathBuf,
    /// The text of an Xauthority file.
    pub authority: Vec<u8>,
}

fn policy(settings: &Settings) -> Result<Policy> {
    let rules =
        |hosts: &BTreeSet<String>| hosts.iter().map(|host| host.parse()).collect::<Result<_, _>>().map_err(Error::from);
    let network = match settings.net {
        Net::None => Network::None,
        Net::Internet => {
            Network::Internet { allowed: rules(&settings.allow_host)?, blocked: rules(&settings.block_host)? }
        }
        Net::Host => Network::Host,
    };
    let limits = Limits { memory: settings.memory, processes: settings.pids };
    Ok(Policy {
        writable: settings.share.clone(),
        read_only: settings.share_ro.clone(),
        network,
        ports: settings.allow_port.clone(),
        limits,
    })
}

impl Site<'_> {
    pub(super) fn build(&self) -> Result<(Sandbox, Option<Home>, Surroundings)> {
        let platform = if self.only_x11 {
            Platform::X11
        } else if self.x11.is_some() {
            Platform::Both
        } else {
            Platform::Wayland
        };
        let (sandbox, home, mut surroundings) =
            if self.settings.no_sandbox { self.unconfined(platform)? } else { self.confined(platform)? };
        let mut variables: Vec<(&str, OsString)> = vec![];
        if let Some(display) = &self.x11 {
            variables.extend([
                ("DISPLAY", format!(":{}", display.number).into()),
                ("XAUTHORITY", surroundings.authority().into()),
            ]);
        }
        if self.settings.run {
            variables.push(("AGENTCOMP_SESSION", self.session.into()));
            variables.extend(home.is_some().then(|| ("PATH", format!("{OWN_FOLDER}:{SYSTEM_PATH}").into())));
        }
        surroundings.add_variables(variables.into_iter().map(|(name, value)| (name.into(), value)).collect());
        Ok((sandbox, home, surroundings))
    }

    fn unconfined(&self, platform: Platform) -> Result<(Sandbox, Option<Home>, Surroundings)> {
        let sandbox = Sandbox::unconfined()?;
        if let Some(display) = &self.x11 {
            fs::write(self.folder.join(AUTHORITY), &display.authority).map_err(Error::cannot("write the X cookie"))?;
        }
        Ok((sandbox, None, Surroundings::unconfined(self.short_folder, platform, self.settings.run)?))
    }

    fn confined(&self, platform: Platform) -> Result<(Sandbox, Option<Home>, Surroundings)> {
        let (policy, inside) = (policy(self.settings)?, Path::new(RUNTIME));
        lent::note(&policy.writable, false)?;
        let home = Home::create(self.session, self.settings.profile.as_deref())?;
        let sockets = [WAYLAND_SOCKET, BUS_SOCKET].map(|name| (self.folder.join(name), inside.join(name))).into();
        let mut setup =
            Setup { home: home.path().into(), root: home.root().into(), sockets, files: surroundings::files() };
        if let Some(display) = &self.x11 {
            setup.sockets.push((self.folder.join(X11_SOCKET), display.socket.clone()));
            setup.files.push((Path::new(SETTINGS_INSIDE).join(AUTHORITY), display.authority.clone()));
        }
        // Here the agent is what is confined. It gets this session, and no other.
        if self.settings.run {
            let control = inside.join("agentcomp").join(self.session).join(runtime::CONTROL_SOCKET);
            setup.sockets.push((self.folder.join(runtime::CONTROL_SOCKET), control));
        }
        match Sandbox::confined(&policy, &setup) {
            Ok(sandbox) => Ok((sandbox, Some(home), Surroundings::confined(policy, platform))),
            Err(error) => Err(home.retire().err().unwrap_or(error).into()),
        }
    }
}
