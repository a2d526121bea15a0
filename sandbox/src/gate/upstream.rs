//! The user's own proxy, as the usual variables name it.

use base64::{Engine, prelude::BASE64_STANDARD};
use http::Uri;
use percent_encoding::percent_decode_str;

use super::rules::normal;

#[derive(Debug, Clone, PartialEq)]
pub struct Upstream {
    pub host: String,
    pub port: u16,
    /// A whole header line, or nothing.
    pub authorization: String,
}

pub struct Upstreams {
    /// An error is a proxy that we cannot speak to. Nothing goes around it then.
    plain: Option<Result<Upstream, String>>,
    tunnels: Option<Result<Upstream, String>>,
    exceptions: Vec<String>,
}

impl Upstreams {
    pub fn from_environment(variable: impl Fn(&str) -> Option<String>) -> Self {
        let get = |name: &str| {
            [name.into(), name.to_uppercase()].iter().find_map(|name| variable(name).filter(|value| !value.is_empty()))
        };
        let proxy = |name| {
            let (name, value) = [name, "all_proxy"].into_iter().find_map(|name| Some((name, get(name)?)))?;
            Some(
                parse(&value)
                    .ok_or_else(|| format!("your {name} is not an http:// proxy; set one that is, or use --net host")),
            )
        };
        let exceptions = get("no_proxy").unwrap_or_default();
        let exceptions = exceptions
            .split([',', ' '])
            .filter(|host| !host.is_empty())
            .map(|host| normal(host.trim_start_matches("*.").trim_start_matches('.')));
        Self { plain: proxy("http_proxy"), tunnels: proxy("https_proxy"), exceptions: exceptions.collect() }
    }

    pub fn for_host(&self, host: &str, is_tunnel: bool) -> Result<Option<Upstream>, String> {
        let covers = |exception: &String| {
            let in_range = exception
                .parse::<ipnet::IpNet>()
                .is_ok_and(|range| host.parse::<std::net::IpAddr>().is_ok_and(|ip| range.contains(&ip)));
            exception == "*"
                || in_range
                || host.strip_suffix(exception).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
        };
        if is_tunnel { &self.tunnels } else { &self.plain }
            .clone()
            .filter(|_| !self.exceptions.iter().any(covers))
            .transpose()
    }
}

fn parse(value: &str) -> Option<Upstream> {
    let uri: Uri = value.parse().ok()?;
    let authority = uri.authority().filter(|_| uri.scheme_str().is_none_or(|scheme| scheme == "http"))?;
    let login = authority
        .as_str()
        .rsplit_once('@')
        .map(|(login, _)| BASE64_STANDARD.encode(percent_decode_str(login).collect::<Vec<_>>()));
    let authorization = login.map(|login| format!("Proxy-Authorization: Basic {login}\r\n")).unwrap_or_default();
    Some(Upstream { host: normal(authority.host()), port: authority.port_u16().unwrap_or(80), authorization })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_variables_pick_a_proxy_for_each_host() {
        let set = [
            ("HTTPS_PROXY", "http://me:p%40ss@Proxy.corp:3128/"),
            ("all_proxy", "socks5://h:1"),
            ("no_proxy", ".corp, 10.0.0.0/8"),
        ];
        let upstreams =
            Upstreams::from_environment(|name| set.iter().find(|pair| pair.0 == name).map(|pair| pair.1.into()));
        let authorization = "Proxy-Authorization: Basic bWU6cEBzcw==\r\n".into();
        assert_eq!(
            upstreams.for_host("notcorp", true),
            Ok(Some(Upstream { host: "proxy.corp".into(), port: 3128, authorization }))
        );
        assert_eq!([upstreams.for_host("wiki.corp", true), upstreams.for_host("10.1.1.1", true)], [Ok(None), Ok(None)]);
        assert!(upstreams.for_host("example.com", false).unwrap_err().contains("all_proxy"));
    }
}
