//! What a session and its ranks say to each other, over a socket in the session's folder.

use std::io::{Read, Write};
use std::ops::Range;
use std::os::unix::net::UnixStream;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::Result;

/// Files in the session's folder. Everything that `mpirun` and the ranks print goes to the log.
pub const SOCKET: &str = "socket";
pub const LOG: &str = "log";

/// A rank's first message, once MPI has started.
#[derive(Serialize, Deserialize)]
pub struct Hello {
    pub rank: usize,
    pub process: i32,
}

#[derive(Serialize, Deserialize)]
pub struct Order {
    /// The case's text.
    pub case: String,
    /// The send buffer and the receive buffer.
    pub buffers: [Contents; 2],
}

/// The fields of an `Image`.
#[derive(Serialize, Deserialize)]
pub struct Contents {
    pub len: usize,
    pub windows: Vec<Range<usize>>,
    pub bytes: ByteBuf,
}

#[derive(Serialize, Deserialize)]
pub enum Reply {
    /// The windows of both buffers after the call.
    Done([ByteBuf; 2]),
    /// The call returned this error.
    Failed(String),
    /// The call could not be prepared.
    NotMade(String),
}

pub fn send(mut socket: &UnixStream, message: &impl Serialize) -> Result<()> {
    let mut frame = postcard::to_extend(message, vec![0; 8])?;
    let len = frame.len() as u64 - 8;
    frame[..8].copy_from_slice(&len.to_le_bytes());
    Ok(socket.write_all(&frame)?)
}

pub fn receive<T: DeserializeOwned>(mut socket: &UnixStream) -> Result<T> {
    let mut len = [0; 8];
    socket.read_exact(&mut len)?;
    let mut frame = vec![0; u64::from_le_bytes(len) as usize];
    socket.read_exact(&mut frame)?;
    Ok(postcard::from_bytes(&frame)?)
}
