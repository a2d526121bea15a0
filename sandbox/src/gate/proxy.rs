//! One connection to the proxy: a tunnel, or a single plain request.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    net::{Shutdown, SocketAddr, TcpStream, ToSocketAddrs},
    time::Duration,
};

use http::{Uri, uri::Authority};

use super::{
    CONNECT_LIMIT, addresses, relay,
    rules::{Rules, normal},
    upstream::{Upstream, Upstreams},
};

const MAX_HEAD: u64 = 256 << 10;
const MAX_HEADERS: usize = 500;
const HEAD_LIMIT: Duration = Duration::from_secs(60);

/// Names that mean something only on a local network, where the user's proxy may be.
const LOCAL_ENDINGS: [&str; 5] = [".localhost", ".local", ".internal", ".lan", ".home.arpa"];

/// An HTTP status, and the reason for the log.
struct Refusal(&'static str, String);

fn forbidden(reason: String) -> Refusal {
    Refusal("403 Forbidden", reason)
}

fn unreachable(reason: impl ToString) -> Refusal {
    Refusal("502 Bad Gateway", reason.to_string())
}

/// An error is a line for the log. It names the host, and never the path, which may hold secrets.
pub fn serve(client: TcpStream, rules: &Rules, upstreams: &Upstreams) -> Result<(), String> {
    let mut from_client = BufReader::new(&client);
    // Browsers open connections that they never use.
    let Ok(head) = client.set_read_timeout(Some(HEAD_LIMIT)).and_then(|()| read_head(&mut from_client)) else {
        return Ok(());
    };
    let _ = client.set_read_timeout(None);
    let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
    let mut request = httparse::Request::new(&mut headers);
    let uri = request.parse(&head).ok().and_then(|_| request.path?.parse::<Uri>().ok());
    let is_tunnel = request.method == Some("CONNECT");
    let Some((uri, authority)) = uri
        .as_ref()
        .filter(|uri| is_tunnel || uri.scheme_str() == Some("http"))
        .and_then(|uri| Some((uri, uri.authority()?)))
    else {
        return refuse(
            &client,
            "400 Bad Request",
            "refused a request that was not for an HTTP proxy; other programs need --net host".into(),
        );
    };
    let (host, port) = (normal(authority.host()), authority.port_u16().unwrap_or(if is_tunnel { 443 } else { 80 }));
    let (mut server, upstream) = match connect(&host, port, is_tunnel, rules, upstreams) {
        Ok(connected) => connected,
        Err(Refusal(status, reason)) => {
            return refuse(&client, status, format!("did not connect to {}:{port}: {reason}", authority.host()));
        }
    };

    let head = match &upstream {
        None if is_tunnel => vec![],
        Some(Upstream { authorization, .. }) if is_tunnel => {
            format!("CONNECT {0}:{port} HTTP/1.1\r\nHost: {0}:{port}\r\n{authorization}\r\n", authority.host()).into()
        }
        _ => rewritten(&request, uri, authority, upstream.as_ref()),
    };
    if upstream.is_some() {
        let Some(length) = body_length(request.headers).filter(|&length| !is_tunnel || length == 0) else {
            let reason = format!("did not send a plain request of unstated length for {host} to your proxy; use https");
            return refuse(&client, "411 Length Required", reason);
        };
        let _ = through_upstream(from_client, &server, &head, length, is_tunnel);
    } else if server.write_all(&[&head, from_client.buffer()].concat()).is_ok() {
        relay::both_ways(&client, &server, || match is_tunnel {
            true => (&client).write_all(b"HTTP/1.1 200 Connection established\r\n\r\n"),
            false => pass_response_head(&server, &client, false).map(drop),
        });
    }
    Ok(())
}

/// `None` if only the body itself would tell, or if the headers disagree.
fn body_length(headers: &[httparse::Header]) -> Option<u64> {
    let named = |name: &'static str| headers.iter().filter(move |header| header.name.eq_ignore_ascii_case(name));
    match named("content-length").collect::<Vec<_>>()[..] {
        _ if named("transfer-encoding").next().is_some() => None,
        [] => Some(0),
        [only] if only.value.iter().all(u8::is_ascii_digit) => str::from_utf8(only.value).ok()?.parse().ok(),
        _ => None,
    }
}

/// The user's proxy would take further bytes for a request that we have not judged. So they only
/// pass once it has said that the connection now leads to the host.
fn through_upstream(
    mut from_client: BufReader<&TcpStream>,
    mut proxy: &TcpStream,
    head: &[u8],
    length: u64,
    is_tunnel: bool,
) -> io::Result<()> {
    let mut client = *from_client.get_ref();
    proxy.write_all(head)?;
    io::copy(&mut (&mut from_client).take(length), &mut proxy)?;
    proxy.set_read_timeout(Some(5 * HEAD_LIMIT))?;
    let code = pass_response_head(proxy, client, is_tunnel)?;
    if (is_tunnel && code / 100 == 2) || (!is_tunnel && code == 101) {
        proxy.set_read_timeout(None)?;
        proxy.write_all(from_client.buffer())?;
        relay::both_ways(client, proxy, || Ok(()));
    } else if !is_tunnel {
        io::copy(&mut proxy, &mut client)?;
    }
    Ok(())
}

fn refuse(mut client: &TcpStream, status: &str, reason: String) -> Result<(), String> {
    let body = format!("agentcomp {reason}\n");
    let head = format!(
        "Content-Type: text/plain; charset=utf-8\r\nX-Content-Type-Options: nosniff\r\nContent-Length: {}",
        body.len()
    );
    let _ = client.write_all(format!("HTTP/1.1 {status}\r\n{head}\r\nConnection: close\r\n\r\n{body}").as_bytes());
    let _ = client.shutdown(Shutdown::Write);
    Err(reason)
}

/// Looks the name up once, and connects only to an address that it has judged.
fn connect(
    host: &str,
    port: u16,
    is_tunnel: bool,
    rules: &Rules,
    upstreams: &Upstreams,
) -> Result<(TcpStream, Option<Upstream>), Refusal> {
    rules.judge_name(host).map_err(forbidden)?;
    let (upstream, local) =
        (upstreams.for_host(host, is_tunnel).map_err(unreachable)?, addresses::local_networks().map_err(unreachable)?);
    let judge = |address: &SocketAddr| rules.judge_address(host, port, address.ip(), &local);
    let resolved = (host, port).to_socket_addrs().map(Vec::from_iter);
    let Some(upstream) = upstream else {
        let (allowed, refused): (Vec<_>, Vec<_>) =
            resolved.map_err(unreachable)?.into_iter().partition(|address| judge(address).is_ok());
        refused.iter().filter(|_| allowed.is_empty()).try_for_each(judge).map_err(forbidden)?;
        return Ok((first_to_answer(&allowed).map_err(unreachable)?, None));
    };
    // That proxy picks the address, so none may be refused. Behind one, names often do not resolve here.
    match resolved {
        Ok(addresses) => addresses.iter().try_for_each(judge).map_err(forbidden)?,
        Err(_)
            if !rules.names_exactly(host)
                && (!host.contains('.') || LOCAL_ENDINGS.iter().any(|ending| host.ends_with(ending))) =>
        {
            return Err(forbidden(format!("that is a local name; --allow-host {host} would allow it")));
        }
        Err(_) => {}
    }
    let addresses = (upstream.host.as_str(), upstream.port).to_socket_addrs().map(Vec::from_iter);
    let server = addresses
        .and_then(|addresses| first_to_answer(&addresses))
        .map_err(|cause| unreachable(format!("your proxy: {cause}")))?;
    Ok((server, Some(upstream)))
}

fn first_to_answer(addresses: &[SocketAddr]) -> io::Result<TcpStream> {
    // Each gets a short try first, so that a dead route for one family does not hold up the other.
    let short = addresses.iter().filter(|_| addresses.len() > 1).map(|address| (address, CONNECT_LIMIT / 10));
    let tries = short.take(8).chain(addresses.iter().take(2).map(|address| (address, CONNECT_LIMIT)));
    let mut last = io::ErrorKind::AddrNotAvailable.into();
    for (address, limit) in tries {
        match TcpStream::connect_timeout(address, limit) {
            Ok(server) => return Ok(server),
            Err(cause) => last = cause,
        }
    }
    Err(last)
}

fn read_head(reader: &mut BufReader<&TcpStream>) -> io::Result<Vec<u8>> {
    let (mut head, mut limited) = (vec![], reader.take(MAX_HEAD));
    while !head.ends_with(b"\n\r\n") && !head.ends_with(b"\n\n") {
        if limited.read_until(b'\n', &mut head)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    Ok(head)
}

/// A connection carries one request, so that a client's next, for another host, is judged too.
fn with_headers(start: String, headers: &[httparse::Header]) -> Vec<u8> {
    let is_ours = |name: &str| {
        ["host", "connection", "keep-alive", "proxy-connection", "proxy-authorization"]
            .iter()
            .any(|ours| name.eq_ignore_ascii_case(ours))
    };
    let lines = headers
        .iter()
        .filter(|header| !is_ours(header.name))
        .flat_map(|header| [header.name.as_bytes(), b": ", header.value, b"\r\n"]);
    let upgrades = headers
        .iter()
        .any(|header| header.name.eq_ignore_ascii_case("upgrade") && header.value.eq_ignore_ascii_case(b"websocket"));
    let end: &[u8] = if upgrades { b"Connection: upgrade\r\n\r\n" } else { b"Connection: close\r\n\r\n" };
    [start.as_bytes()].into_iter().chain(lines).chain([end]).flatten().copied().collect()
}

fn rewritten(request: &httparse::Request, uri: &Uri, authority: &Authority, upstream: Option<&Upstream>) -> Vec<u8> {
    let host = authority.as_str().rsplit('@').next().unwrap_or_default();
    let query = uri.query().map(|query| format!("?{query}")).unwrap_or_default();
    let (origin, authorization) =
        upstream.map(|upstream| (format!("http://{host}"), &upstream.authorization[..])).unwrap_or_default();
    let (method, version) = (request.method.unwrap_or_default(), request.version.unwrap_or(1));
    with_headers(
        format!("{method} {origin}{}{query} HTTP/1.{version}\r\nHost: {host}\r\n{authorization}", uri.path()),
        request.headers,
    )
}

/// Returns the status.
fn pass_response_head(server: &TcpStream, mut client: &TcpStream, is_tunnel: bool) -> io::Result<u16> {
    let mut from_server = BufReader::new(server);
    loop {
        let head = read_head(&mut from_server)?;
        let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
        let mut response = httparse::Response::new(&mut headers);
        response.parse(&head).map_err(io::Error::other)?;
        let (code, version) = (response.code.unwrap_or_default(), response.version.unwrap_or(1));
        if matches!(code, 100 | 102..=199) {
            client.write_all(&head)?;
            continue;
        }
        let start = format!("HTTP/1.{version} {code} {}\r\n", response.reason.unwrap_or_default());
        let head = if is_tunnel { head.clone() } else { with_headers(start, response.headers) };
        return client.write_all(&[&head, from_server.buffer()].concat()).map(|()| code);
    }
}
