//! The faults that can be planted in one PTX instruction.

use serde::{Deserialize, Serialize};

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Fault {
    OffByOne,
    NarrowProduct,
    ZeroExtension,
    NoBarrier,
    NoGuard,
    OtherConstant,
}

/// The operations whose literal operands are values, and not numbers of barriers or the like.
const COMPUTING: [&str; 23] = [
    "add", "and", "bfe", "bfi", "div", "fma", "mad", "max", "min", "mov", "mul", "or", "prmt",
    "rem", "selp", "setp", "shf", "shfl", "shl", "shr", "st", "sub", "xor",
];

struct Instruction<'a> {
    /// With the space after it, or empty.
    guard: &'a str,
    opcode: Vec<&'a str>,
    operands: Vec<&'a str>,
}

/// Each fault that fits a statement, with what the statement becomes. Neither has its last `;`.
pub fn plant(statement: &str) -> Vec<(Fault, String)> {
    let Some(it) = Instruction::parse(statement) else {
        return Vec::new();
    };
    let once = [
        (Fault::OffByOne, it.off_by_one()),
        (Fault::NarrowProduct, it.narrow_product()),
        (Fault::ZeroExtension, it.zero_extension()),
        (Fault::NoBarrier, it.is_barrier().then(String::new)),
        (Fault::NoGuard, it.no_guard()),
    ];
    let constants = (1..it.operands.len()).map(|at| (Fault::OtherConstant, it.other_constant(at)));
    (once.into_iter().chain(constants))
        .filter_map(|(fault, text)| Some((fault, text?)))
        .collect()
}

impl<'a> Instruction<'a> {
    fn parse(statement: &'a str) -> Option<Self> {
        let guard = match statement.starts_with('@') {
            true => statement.find(char::is_whitespace)? + 1,
            false => 0,
        };
        let (guard, rest) = statement.split_at_checked(guard)?;
        let rest = rest.trim_start();
        let (opcode, operands) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
        Some(Self {
            guard,
            opcode: opcode.split('.').collect(),
            operands: operands.split(',').map(str::trim).collect(),
        })
    }

    fn spell(&self, opcode: &[&str], operands: &[&str]) -> String {
        format!("{}{} {}", self.guard, opcode.join("."), operands.join(", "))
    }

    fn with_part(&self, at: usize, part: &str) -> String {
        let mut opcode = self.opcode.clone();
        opcode[at] = part;
        self.spell(&opcode, &self.operands)
    }

    fn off_by_one(&self) -> Option<String> {
        let pairs = [
            ["lt", "le"],
            ["gt", "ge"],
            ["lo", "ls"],
            ["hi", "hs"],
            ["ltu", "leu"],
            ["gtu", "geu"],
        ];
        let ["setp" | "set", comparison, ..] = self.opcode[..] else {
            return None;
        };
        let pair = pairs.into_iter().find(|pair| pair.contains(&comparison))?;
        Some(self.with_part(1, pair[usize::from(pair[0] == comparison)]))
    }

    fn narrow_product(&self) -> Option<String> {
        let ty = match self.opcode[..] {
            ["mul" | "mad", "lo", ty @ ("s64" | "u64")] => ty,
            ["mul" | "mad", "wide", ty @ ("s32" | "u32")] => ty,
            ["shl", "b64"] => "s64",
            _ => return None,
        };
        let (sign, result) = (&ty[..1], self.operands[0]);
        let cut = |value| format!("cvt.{sign}64.{sign}32 {value}, {value}");
        let (guard, product) = (self.guard, [&["mul"], &self.opcode[1..]].concat());
        Some(match self.operands[..] {
            [_, a, b, addend] => format!(
                "{{ .reg .b64 %product; {}; {guard}{}; {guard}add.s64 {result}, %product, {addend}; }}",
                self.spell(&product, &["%product", a, b]),
                cut("%product"),
            ),
            _ => format!(
                "{}; {guard}{}",
                self.spell(&self.opcode, &self.operands),
                cut(result)
            ),
        })
    }

    fn zero_extension(&self) -> Option<String> {
        let width = |ty: &str| ty.strip_prefix(['s', 'u'])?.parse::<u32>().ok();
        let from = *self.opcode.last().filter(|ty| ty.starts_with('s'))?;
        let extends = match self.opcode[..] {
            ["cvt", to, _] => width(to)? > width(from)?,
            // A compiler gives a load a sign only where it extends.
            ["mul" | "mad", "wide", _] | ["ld", ..] => width(from)? < 64,
            _ => false,
        };
        extends.then(|| self.with_part(self.opcode.len() - 1, &format!("u{}", &from[1..])))
    }

    fn is_barrier(&self) -> bool {
        matches!(
            self.opcode[..],
            ["bar" | "barrier", .., "sync"]
                | ["barrier", .., "sync", "aligned"]
                | ["membar" | "fence", ..]
                | ["cp", "async", "wait_group" | "wait_all"]
        )
    }

    /// A way out is never taken, and anything else always happens.
    fn no_guard(&self) -> Option<String> {
        match self.opcode[0] {
            _ if self.guard.is_empty() => None,
            "bra" | "ret" | "exit" => Some(String::new()),
            _ => Some(self.spell(&self.opcode, &self.operands)[self.guard.len()..].into()),
        }
    }

    /// An integer gains 1. A float is doubled, since its last bits are within any bound on errors.
    fn other_constant(&self, at: usize) -> Option<String> {
        let literal = self.operands[at];
        let is_mask_of_lanes = self.opcode[0] == "shfl" && at == 4;
        if !COMPUTING.contains(&self.opcode[0]) || is_mask_of_lanes {
            return None;
        }
        let doubled = |x: f64| if x.is_normal() { 2.0 * x } else { 1.0 };
        let other = match literal.split_at_checked(2) {
            Some(("0f" | "0F", bits)) => {
                let x = f32::from_bits(u32::from_str_radix(bits, 16).ok()?);
                format!("0f{:08X}", (doubled(x.into()) as f32).to_bits())
            }
            Some(("0d" | "0D", bits)) => {
                let x = f64::from_bits(u64::from_str_radix(bits, 16).ok()?);
                format!("0d{:016X}", doubled(x).to_bits())
            }
            Some(("0x" | "0X", digits)) => {
                let n = u64::from_str_radix(digits.trim_end_matches('U'), 16).ok()?;
                format!("{:#x}", n.wrapping_add(1))
            }
            _ => (literal.parse::<i128>().ok()? as i64)
                .wrapping_add(1)
                .to_string(),
        };
        let mut operands = self.operands.clone();
        operands[at] = &other;
        Some(self.spell(&self.opcode, &operands))
    }
}

#[cfg(test)]
mod tests {
    use super::Fault::*;
    use super::*;

    #[test]
    fn each_instruction_gets_the_faults_that_fit_it() {
        let table: [(&str, &[(Fault, &str)]); 12] = [
            (
                "setp.ge.u32 \t%p1, %r1, 32",
                &[
                    (OffByOne, "setp.gt.u32 %p1, %r1, 32"),
                    (OtherConstant, "setp.ge.u32 %p1, %r1, 33"),
                ],
            ),
            (
                "mul.wide.s32 %rd1, %r1, %r2",
                &[
                    (
                        NarrowProduct,
                        "mul.wide.s32 %rd1, %r1, %r2; cvt.s64.s32 %rd1, %rd1",
                    ),
                    (ZeroExtension, "mul.wide.u32 %rd1, %r1, %r2"),
                ],
            ),
            (
                "cvt.s64.s32 %rd1, %r1",
                &[(ZeroExtension, "cvt.s64.u32 %rd1, %r1")],
            ),
            (
                "ld.global.s8 %r1, [%rd1+4]",
                &[(ZeroExtension, "ld.global.u8 %r1, [%rd1+4]")],
            ),
            ("cvt.u32.s64 %r1, %rd1", &[]),
            ("cvt.rn.f32.s32 %f1, %r1", &[]),
            ("bar.sync 0", &[(NoBarrier, "")]),
            ("bar.red.or.pred %p1, 0, %p2", &[]),
            ("@!%p1 bra $L__BB0_2", &[(NoGuard, "")]),
            (
                "@%p1 st.global.b32 [ %rd1 + 0 ], { %r1 }",
                &[(NoGuard, "st.global.b32 [ %rd1 + 0 ], { %r1 }")],
            ),
            (
                "mul.f32 %f1, %f2, 0f3F800000",
                &[(OtherConstant, "mul.f32 %f1, %f2, 0f40000000")],
            ),
            (".reg .b32 %r<4>", &[]),
        ];
        for (statement, faults) in table {
            let faults = Vec::from_iter(faults.iter().map(|&(fault, text)| (fault, text.into())));
            assert_eq!(plant(statement), faults, "{statement}");
        }
    }
}
