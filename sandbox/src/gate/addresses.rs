//! Which addresses are public.

use std::{
    io,
    net::{IpAddr, Ipv4Addr, Ipv6Addr},
};

use ipnet::IpNet;

/// From IANA's registries of special-purpose addresses.
const SPECIAL: &[(&str, &str)] = &[
    ("0.0.0.0/8", "the host's own"),
    ("127.0.0.0/8", "the host's loopback"),
    ("10.0.0.0/8", "private"),
    ("172.16.0.0/12", "private"),
    ("192.168.0.0/16", "private"),
    ("100.64.0.0/10", "private"),
    ("169.254.0.0/16", "link-local"),
    ("192.0.0.0/24", "reserved"),
    ("192.0.2.0/24", "reserved"),
    ("192.88.99.0/24", "reserved"),
    ("198.18.0.0/15", "reserved"),
    ("198.51.100.0/24", "reserved"),
    ("203.0.113.0/24", "reserved"),
    ("224.0.0.0/3", "reserved"),
    // Azure's host services, which only its own machines can reach.
    ("168.63.129.16/32", "private"),
    ("::/128", "the host's own"),
    ("::1/128", "the host's loopback"),
    ("fc00::/7", "private"),
    ("fe80::/10", "link-local"),
    ("2001::/23", "reserved"),
    ("2001:db8::/32", "reserved"),
    ("3fff::/20", "reserved"),
];

/// The networks that the host is on now, each with the host's address in it.
pub fn local_networks() -> io::Result<Vec<IpNet>> {
    let network = |interface: if_addrs::Interface| match interface.addr {
        if_addrs::IfAddr::V4(address) => IpNet::new(address.ip.into(), address.prefixlen),
        // DHCP gives a /128, and the neighbours are still on the /64.
        if_addrs::IfAddr::V6(address) => IpNet::new(address.ip.into(), address.prefixlen.min(64)),
    };
    Ok(if_addrs::get_if_addrs()?.into_iter().flat_map(network).collect())
}

/// The IPv4 address that an IPv6 one leads to by mapping, NAT64 or 6to4, or else the address itself.
pub fn plain(address: IpAddr) -> IpAddr {
    let IpAddr::V6(six) = address else { return address };
    match six.segments() {
        [0, 0, 0, 0, 0, 0xffff, high, low] | [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
            Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)).into()
        }
        _ => address,
    }
}

/// What kind of address this is, unless it is a public one.
pub fn unpublic(address: IpAddr, local: &[IpNet]) -> Option<&'static str> {
    let forms = [address, plain(address)];
    let special = SPECIAL.iter().find(|(range, _)| range.parse::<IpNet>().is_ok_and(|range| range.contains(&forms[1])));
    let is_global = |six: Ipv6Addr| six.segments()[0] & 0xe000 == 0x2000;
    match forms[1] {
        _ if special.is_some() => special.map(|(_, kind)| *kind),
        _ if local.iter().any(|network| forms.contains(&network.addr())) => Some("the host's own"),
        _ if local.iter().any(|network| forms.iter().any(|form| network.contains(form))) => {
            Some("on the local network")
        }
        IpAddr::V6(six) if !is_global(six) => Some("reserved"),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kind(address: &str) -> Option<&'static str> {
        unpublic(address.parse().unwrap(), &["93.184.100.2/24".parse().unwrap(), "2a00:1:2:3::9/64".parse().unwrap()])
    }

    #[test]
    fn every_range_parses() {
        assert!(SPECIAL.iter().all(|(range, _)| range.parse::<IpNet>().is_ok()));
    }

    #[test]
    fn an_address_is_judged_alike_in_every_form() {
        let closed = [
            "0.0.0.0",
            "127.8.9.1",
            "10.1.2.3",
            "172.31.0.1",
            "192.168.1.1",
            "100.100.100.200",
            "169.254.169.254",
            "224.0.0.1",
            "255.255.255.255",
            "93.184.100.2",
            "93.184.100.77",
        ];
        for (address, is_closed) in closed.map(|address| (address, true)).into_iter().chain([
            ("8.8.8.8", false),
            ("172.32.0.1", false),
            ("93.184.101.1", false),
        ]) {
            let [a, b, c, d] = address.parse::<Ipv4Addr>().unwrap().octets();
            for form in [
                address.into(),
                format!("::ffff:{address}"),
                format!("64:ff9b::{address}"),
                format!("2002:{a:02x}{b:02x}:{c:02x}{d:02x}::1"),
            ] {
                assert_eq!(kind(&form).is_some(), is_closed, "{form}");
            }
        }
    }

    #[test]
    fn only_global_ipv6_off_the_local_network_is_public() {
        for address in [
            "::",
            "::1",
            "::8.8.8.8",
            "fd00:ec2::254",
            "fe80::1",
            "fec0::1",
            "ff02::1",
            "64:ff9b:1::1",
            "2001::1",
            "2a00:1:2:3::9",
            "2a00:1:2:3::77",
        ] {
            assert!(kind(address).is_some(), "{address}");
        }
        assert_eq!([kind("2606:4700::1111"), kind("2a00:1:2:4::1")], [None, None]);
    }
}
