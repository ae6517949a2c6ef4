//! The functions that the driver supplies to kernels: `vprintf` and `__assertfail`.

use std::ffi::{CString, c_char, c_int};

use super::access::Request;
use super::context::{Context, Step};
use super::program::{Access, Op};
use super::undefined::Undefined;
use super::warp::Warp;
use crate::lanes;
use crate::ptx::Space;
use crate::report::FaultKind;

/// The size of a card's buffer; output past it is lost there too.
const MAX_OUTPUT: usize = 8 << 20;
const MAX_FIELD: usize = 4096;

/// Reads memory as one thread.
struct Reader<'a, 'b> {
    warp: &'a mut Warp,
    context: &'a mut Context<'b>,
    op: &'a Op,
    lane: usize,
}

impl Reader<'_, '_> {
    fn input(&self, input: usize) -> u64 {
        self.warp.registers.get(self.op.inputs[input], self.lane)
    }

    fn integer(&mut self, address: u64, bytes: u8) -> Step<u64> {
        let request = Request {
            op: self.op,
            lane: self.lane,
            address,
            access: Access::plain(Space::Generic, bytes),
        };
        Ok(self
            .context
            .load(self.warp, request)?
            .get(0, bytes.into(), self.op.index)
            .0)
    }

    fn string(&mut self, address: u64, limit: usize) -> Step<Vec<u8>> {
        let mut bytes = Vec::new();
        while bytes.len() < limit
            && let byte @ 1.. = self.integer(address.wrapping_add(bytes.len() as u64), 1)?
        {
            bytes.push(byte as u8);
        }
        Ok(bytes)
    }

    /// The next of the arguments, each of which is aligned to its size.
    fn argument(&mut self, cursor: &mut (u64, u64), bytes: u8) -> Step<u64> {
        let at = cursor.0.wrapping_add(u64::from(bytes) - 1) & !(u64::from(bytes) - 1);
        *cursor = (at.wrapping_add(bytes.into()), cursor.1 + 1);
        self.integer(at, bytes)
    }

    /// Prints, and returns the number of arguments used.
    fn print(&mut self) -> Step<u64> {
        let format = self.string(self.input(0), MAX_OUTPUT)?;
        let mut cursor = (self.input(1), 0);
        let mut text = Vec::new();
        let mut rest = format.iter().copied();
        while let Some(byte) = rest.next() {
            if byte != b'%' {
                text.push(byte);
                continue;
            }
            let (mut spec, mut long, mut shorts) = (String::from("%"), false, String::new());
            let conversion = loop {
                match rest.next() {
                    Some(b'*') => spec += &(self.argument(&mut cursor, 4)? as i32).to_string(),
                    Some(b'l' | b'z' | b'j' | b't') => long = true,
                    Some(b'h') if shorts.len() < 2 => shorts.push('h'),
                    Some(flag @ (b'0'..=b'9' | b'.' | b'-' | b'+' | b' ' | b'#')) => {
                        spec.push(flag.into())
                    }
                    other => break other.map(char::from),
                }
            };
            let (value, length) = match conversion {
                Some('d' | 'i' | 'u' | 'o' | 'x' | 'X') if long => {
                    (Value::Integer(self.argument(&mut cursor, 8)?), "ll")
                }
                Some('d' | 'i' | 'u' | 'o' | 'x' | 'X') => {
                    (Value::Integer(self.argument(&mut cursor, 4)?), &*shorts)
                }
                Some('c') => (Value::Integer(self.argument(&mut cursor, 4)?), ""),
                Some('p') => (Value::Integer(self.argument(&mut cursor, 8)?), ""),
                Some('e' | 'E' | 'f' | 'F' | 'g' | 'G' | 'a' | 'A') => (
                    Value::Float(f64::from_bits(self.argument(&mut cursor, 8)?)),
                    "",
                ),
                Some('s') => {
                    let precision = spec
                        .split_once('.')
                        .and_then(|(_, digits)| digits.parse().ok());
                    let bytes = match self.argument(&mut cursor, 8)? {
                        0 => b"(null)".to_vec(),
                        address => self.string(address, precision.unwrap_or(MAX_FIELD))?,
                    };
                    (
                        Value::Text(CString::new(bytes).expect("it ends before its first zero")),
                        "",
                    )
                }
                other => {
                    text.extend(other.map(|other| other as u8));
                    continue;
                }
            };
            text.extend(value.format(&format!("{spec}{length}{}", conversion.unwrap_or_default())));
        }
        if self.context.output.len() + text.len() <= MAX_OUTPUT {
            self.context.output.extend(text);
        }
        Ok(cursor.1)
    }
}

enum Value {
    Integer(u64),
    Float(f64),
    Text(CString),
}

impl Value {
    /// A card, too, leaves the formatting to the host's C library.
    fn format(&self, spec: &str) -> Vec<u8> {
        unsafe extern "C" {
            fn snprintf(buffer: *mut c_char, size: usize, format: *const c_char, ...) -> c_int;
        }
        let too_wide = |digits: &str| {
            !digits.is_empty() && !digits.parse().is_ok_and(|n: usize| n < MAX_FIELD)
        };
        if spec.split(|c: char| !c.is_ascii_digit()).any(too_wide) {
            return spec.into();
        }
        let spec = CString::new(spec).expect("it came from a C string");
        let mut buffer = vec![0u8; 2 * MAX_FIELD];
        let (to, size) = (buffer.as_mut_ptr().cast(), buffer.len());
        // SAFETY: `spec` holds one conversion, never `%n`, and the value has the type it reads.
        let written = unsafe {
            match self {
                Self::Integer(value) => snprintf(to, size, spec.as_ptr(), *value),
                Self::Float(value) => snprintf(to, size, spec.as_ptr(), *value),
                Self::Text(text) => snprintf(to, size, spec.as_ptr(), text.as_ptr()),
            }
        };
        buffer.truncate(usize::try_from(written).unwrap_or(0).min(size - 1));
        buffer
    }
}

/// The inputs are the format and the address of the arguments.
pub fn vprintf(warp: &mut Warp, context: &mut Context, op: &Op, lanes: u32) -> Step {
    context.require_defined(warp, op, lanes, op.inputs[0], "takes an address from")?;
    for lane in lanes::each(lanes) {
        let count = Reader {
            warp,
            context,
            op,
            lane,
        }
        .print()?;
        warp.registers
            .set(op.outputs[0], lane, count, Undefined::NONE);
    }
    Ok(())
}

/// The first input is the text of the assertion.
pub fn assert_fail(warp: &mut Warp, context: &mut Context, op: &Op, lanes: u32) -> Step {
    let lane = lanes::first(lanes);
    let mut reader = Reader {
        warp,
        context,
        op,
        lane,
    };
    let text = reader.string(reader.input(0), MAX_FIELD)?;
    let detail = format!(
        "{} `{}`",
        crate::report::FAILED_ASSERTION,
        String::from_utf8_lossy(&text)
    );
    Err(context.fault(warp, op, lane, FaultKind::Trap, detail))
}
