//! Which hosts apps may reach.

use std::{fmt, net::IpAddr, str::FromStr};

use ipnet::IpNet;

use super::addresses::{plain, unpublic};
use crate::Error;

/// A name, an address, or with a leading dot, a domain with all of its subdomains.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct HostRule(String);

/// One spelling for each host: lower case, with no brackets and no final dot.
pub fn normal(host: &str) -> String {
    let bare = host.strip_prefix('[').and_then(|host| host.strip_suffix(']')).unwrap_or(host).trim_end_matches('.');
    bare.parse().map_or_else(|_| bare.to_ascii_lowercase(), |address| plain(address).to_string())
}

impl FromStr for HostRule {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let rule = normal(text.trim());
        let is_label =
            |label: &str| !label.is_empty() && label.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_');
        if rule.parse::<IpAddr>().is_ok() || rule.strip_prefix('.').unwrap_or(&rule).split('.').all(is_label) {
            return Ok(Self(rule));
        }
        Err(Error::Policy(format!(
            "{text:?} is not a host; write a name or an address with no scheme or port, such as example.com, or \
             .example.com for its subdomains too. Write other scripts in their xn-- form"
        )))
    }
}

impl fmt::Display for HostRule {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl HostRule {
    fn covers(&self, host: &str) -> bool {
        self.0 == host || self.0.strip_prefix('.').is_some_and(|domain| domain == host || host.ends_with(&self.0))
    }
}

#[derive(Debug, Clone, Default)]
pub struct Rules {
    /// If there are any, no other host is allowed.
    pub allowed: Vec<HostRule>,
    pub blocked: Vec<HostRule>,
}

impl Rules {
    /// This comes before the name is looked up, so that a look-up cannot carry data out.
    /// An error says why, and which flag would allow it.
    pub fn judge_name(&self, host: &str) -> Result<(), String> {
        self.check_blocks(host)?;
        if !self.allowed.is_empty() && !self.allowed.iter().any(|rule| rule.covers(host)) {
            return Err(format!("it is not among the allowed hosts; add --allow-host {host}"));
        }
        Ok(())
    }

    fn check_blocks(&self, host: &str) -> Result<(), String> {
        self.blocked
            .iter()
            .find(|rule| rule.covers(host))
            .map_or(Ok(()), |rule| Err(format!("it is blocked; leave out --block-host {rule}")))
    }

    pub fn names_exactly(&self, host: &str) -> bool {
        self.allowed.iter().any(|rule| rule.0 == host)
    }

    pub fn judge_address(&self, host: &str, port: u16, address: IpAddr, local: &[IpNet]) -> Result<(), String> {
        self.check_blocks(&plain(address).to_string())?;
        match unpublic(address, local).filter(|_| !self.names_exactly(host)) {
            None => Ok(()),
            Some(kind) if plain(address).is_loopback() || address.is_unspecified() => {
                Err(format!("{address} is {kind}; --allow-port {port} makes that port appear at localhost:{port}"))
            }
            Some(kind) => Err(format!("{address} is {kind}; --allow-host {host} would allow it")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rules(allowed: &[&str], blocked: &[&str]) -> Rules {
        let parse = |rules: &[&str]| rules.iter().map(|rule| rule.parse().unwrap()).collect();
        Rules { allowed: parse(allowed), blocked: parse(blocked) }
    }

    #[test]
    fn a_leading_dot_covers_subdomains_and_a_block_wins() {
        let rules = rules(&[".Example.com", "other.org."], &["ads.example.com"]);
        for (host, is_allowed) in [
            ("example.com", true),
            ("A.b.EXAMPLE.com.", true),
            ("other.org", true),
            ("www.other.org", false),
            ("badexample.com", false),
            ("ADS.example.com.", false),
        ] {
            assert_eq!(rules.judge_name(&normal(host)).is_ok(), is_allowed, "{host}");
        }
    }

    #[test]
    fn only_a_host_that_is_named_exactly_may_be_private() {
        let (rules, private) = (rules(&["nas.lan", ".corp.example"], &["8.8.4.4"]), "10.0.0.5".parse().unwrap());
        assert_eq!(rules.judge_address("nas.lan", 80, private, &[]), Ok(()));
        assert!(
            rules
                .judge_address("wiki.corp.example", 80, private, &[])
                .unwrap_err()
                .contains("--allow-host wiki.corp.example")
        );
        assert!(
            rules
                .judge_address("nas.lan", 80, "::ffff:8.8.4.4".parse().unwrap(), &[])
                .unwrap_err()
                .contains("--block-host")
        );
    }

    #[test]
    fn a_rule_that_could_never_match_is_an_error() {
        for text in [
            "",
            ".",
            "*.example.com",
            "https://example.com",
            "example.com:443",
            "example.com/a",
            "a..b",
            "10.0.0.0/8",
            "bücher.de",
        ] {
            assert!(text.parse::<HostRule>().is_err(), "{text}");
        }
    }
}
