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

    let mut opening = match (&upstream, is_tunnel) {
        (None, true) => vec![],
        (Some(upstream), true) => format!(
            "CONNECT {0}:{port} HTTP/1.1\r\nHost: {0}:{port}\r\n{1}\r\n",
            authority.host(),
            upstream.authorization
        )
        .into(),
        (_, false) => rewritten(&request, uri, authority, upstream.as_ref()),
    };
    opening.extend(from_client.buffer());
    if server.write_all(&opening).is_ok() {
        relay::both_ways(&client, &server, || match upstream {
            None if is_tunnel => (&client).write_all(b"HTTP/1.1 200 Connection established\r\n\r\n"),
            _ if is_tunnel => Ok(()),
            _ => pass_response_head(&server, &client),
        });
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
    tries.fold(Err(io::ErrorKind::AddrNotAvailable.into()), |last, (address, limit)| {
        last.or_else(|_| TcpStream::connect_timeout(address, limit))
    })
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

fn pass_response_head(server: &TcpStream, mut client: &TcpStream) -> io::Result<()> {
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
        return client.write_all(&[&with_headers(start, response.headers), from_server.buffer()].concat());
    }
}
