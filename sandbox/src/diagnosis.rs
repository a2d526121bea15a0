//! Why bubblewrap may be refused on this machine, and what to do about it.

use std::{fs, path::Path};

/// What the machine says about itself.
#[derive(Debug, Default)]
pub struct Facts {
    pub apparmor_restricts: bool,
    pub namespaces_are_off: bool,
    pub has_seccomp_filter: bool,
    pub is_container: bool,
}

impl Facts {
    pub fn gather() -> Self {
        let is = |name: &str, value| {
            fs::read_to_string(Path::new("/proc/sys").join(name)).is_ok_and(|text| text.trim() == value)
        };
        Self {
            apparmor_restricts: is("kernel/apparmor_restrict_unprivileged_userns", "1"),
            namespaces_are_off: is("user/max_user_namespaces", "0") || is("kernel/unprivileged_userns_clone", "0"),
            has_seccomp_filter: fs::read_to_string("/proc/self/status")
                .is_ok_and(|status| status.contains("Seccomp:\t2")),
            is_container: ["/.dockerenv", "/run/.containerenv"].iter().any(|marker| Path::new(marker).exists()),
        }
    }

    pub fn advice(&self) -> &'static str {
        if self.is_container || self.has_seccomp_filter {
            "A container's default seccomp profile and masked /proc deny user namespaces. Start Docker with \
             `--security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined`"
        } else if self.apparmor_restricts {
            "AppArmor limits user namespaces here, as on Ubuntu 24.04. Put `abi <abi/4.0>, profile bwrap /usr/bin/bwrap \
             flags=(unconfined) { userns, }` in /etc/apparmor.d/bwrap and run `sudo systemctl reload apparmor`"
        } else if self.namespaces_are_off {
            "The kernel's user namespaces are turned off. Run `sudo sysctl user.max_user_namespaces=15000`, and on Debian \
             also `sudo sysctl kernel.unprivileged_userns_clone=1`"
        } else {
            "It needs unprivileged user namespaces, and version 0.10 or a distribution's fix for --bind-fd"
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_cause_has_its_own_advice() {
        assert!(Facts { apparmor_restricts: true, ..Facts::default() }.advice().contains("apparmor.d"));
        assert!(
            Facts { apparmor_restricts: true, is_container: true, ..Facts::default() }
                .advice()
                .contains("seccomp=unconfined")
        );
        assert!(Facts { namespaces_are_off: true, ..Facts::default() }.advice().contains("sysctl"));
    }
}
