//! Finds the PTX in what a program gives as a module: text, a cubin or a fat binary.

use super::pointers::Text;
use super::status::Status;

const CUBIN: &[u8] = b"\x7fELF";
const FATBIN: &[u8] = &0xba55_ed50_u32.to_le_bytes();
const FATBIN_HEADER: usize = 16;
const PTX_ENTRY: usize = 1;

const NO_PTX: &str = "a module with no PTX in it: build it with `nvcc --ptx`, or NVRTC's `--gpu-architecture=compute_80`";
const COMPRESSED: &str =
    "a module whose PTX is compressed: build it with `nvcc --ptx`, or add `--no-compress`";

/// A little-endian number.
fn field(bytes: &[u8], at: usize, len: usize) -> Option<usize> {
    Some(
        bytes
            .get(at..at + len)?
            .iter()
            .rfold(0, |number, &byte| number << 8 | usize::from(byte)),
    )
}

/// Copies an image, whose length only its contents tell. Of a cubin that is just the start.
pub fn read(image: Text) -> Status<Vec<u8>> {
    let (text, binary) = (image.bytes()?, image.binary());
    if !text.starts_with(FATBIN) {
        return Ok(text.to_vec());
    }
    let entries = field(binary.slice(FATBIN_HEADER)?, 8, 8).unwrap_or(0);
    binary.slice(FATBIN_HEADER + entries).map(Vec::from)
}

/// An error says how to build a module that will do.
pub fn ptx(image: &[u8]) -> Result<&[u8], &'static str> {
    let text = match image {
        _ if image.starts_with(CUBIN) => return Err(NO_PTX),
        _ if image.starts_with(FATBIN) => in_fat_binary(image)?,
        _ => image,
    };
    Ok(text.split(|&byte| byte == 0).next().unwrap_or(text))
}

/// The PTX for the newest architecture that the device has, or else for the oldest.
fn in_fat_binary(image: &[u8]) -> Result<&[u8], &'static str> {
    let mut rest = image.get(FATBIN_HEADER..).unwrap_or_default();
    let entries = std::iter::from_fn(|| {
        let (header, size) = (field(rest, 4, 4)?, field(rest, 8, 8)?);
        let (header, payload) = (rest.split_off(..header)?, rest.split_off(..size)?);
        Some((
            field(header, 0, 2)?,
            field(header, 28, 4)?,
            field(header, 16, 4)?,
            payload,
        ))
    });
    let best = entries
        .filter(|&(kind, ..)| kind == PTX_ENTRY)
        .min_by_key(|&(_, architecture, ..)| (architecture > 80, architecture.abs_diff(80)));
    match best.ok_or(NO_PTX)? {
        (_, _, 0, payload) => Ok(payload),
        _compressed => Err(COMPRESSED),
    }
}
