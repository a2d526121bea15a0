//! Data that is too long for a Wayland message travels in a memfd.

use std::{
    ffi::OsString,
    fs::File,
    os::{
        fd::OwnedFd,
        unix::{
            ffi::{OsStrExt, OsStringExt},
            fs::FileExt,
        },
    },
};

use rustix::fs::{MemfdFlags, memfd_create};
use serde::{Serialize, de::DeserializeOwned};

use crate::{Error, ErrorKind, Result, bail};

/// The most text that one step takes.
pub const MAX_TEXT: u64 = 16 << 20;

pub const MAX_PICTURE: u64 = 256 << 20;

pub fn write(data: &[u8]) -> Result<OwnedFd> {
    write_parts(&[data])
}

pub fn write_parts(parts: &[impl AsRef<[u8]>]) -> Result<OwnedFd> {
    let fd = memfd_create(c"agentcomp", MemfdFlags::CLOEXEC).map_err(Error::cannot("make a memfd"))?;
    let (file, mut at) = (File::from(fd), 0);
    for part in parts.iter().map(AsRef::as_ref) {
        file.write_all_at(part, at).map_err(Error::cannot("fill a memfd"))?;
        at += part.len() as u64;
    }
    Ok(file.into())
}

/// Refuses anything but a regular file, since reading a pipe could block for ever.
pub fn read(fd: OwnedFd, limit: u64) -> Result<Vec<u8>> {
    let file = File::from(fd);
    let found = file.metadata().map_err(Error::cannot("read the data"))?;
    if !found.is_file() {
        bail!(Usage, "the data is not in a regular file; send it in a memfd");
    }
    if found.len() > limit {
        bail!(Usage, "the data has {} bytes, and the limit is {limit}; send it in parts", found.len());
    }
    let mut data = vec![0; found.len() as usize];
    file.read_exact_at(&mut data, 0).map_err(Error::cannot("read the data"))?;
    Ok(data)
}

pub fn read_text(fd: OwnedFd, limit: u64) -> Result<String> {
    String::from_utf8(read(fd, limit)?).map_err(|_| ErrorKind::Usage.error("the text is not UTF-8; convert it first"))
}

pub fn write_json(value: &impl Serialize) -> Result<OwnedFd> {
    write(&serde_json::to_vec(value).map_err(Error::cannot("write JSON"))?)
}

pub fn read_json<T: DeserializeOwned>(fd: OwnedFd, limit: u64) -> Result<T> {
    serde_json::from_slice(&read(fd, limit)?).map_err(Error::cannot("read JSON"))
}

pub fn write_list(items: &[OsString]) -> Result<OwnedFd> {
    write(&items.iter().flat_map(|item| item.as_bytes().iter().copied().chain([0])).collect::<Vec<_>>())
}

pub fn read_list(fd: OwnedFd) -> Result<Vec<OsString>> {
    let data = read(fd, 1 << 20)?;
    let items = data.split_inclusive(|&byte| byte == 0).map(|item| item.strip_suffix(&[0]).unwrap_or(item));
    Ok(items.map(|item| OsString::from_vec(item.to_vec())).collect())
}
