//! One form of an instruction: a kernel around it, its operands, and its right answers.

use std::fmt::Write;

use cudarc::driver::{CudaFunction, PushKernelArg};

use super::operands::{self, Ty};
use crate::bench::{Bench, shape};

/// The operands of each lane of a warp.
pub type Rows<'a> = &'a [Vec<u64>];

/// What the PTX ISA says that a result is.
#[derive(Clone, Copy, Debug)]
pub enum Expect {
    Bits(u64),
    /// Any NaN; a card's own is in the digest.
    Nan,
    /// A float in this closed range.
    Between(f64, f64),
    /// The low and the high half of a pair; `None` is any NaN.
    Halves([Option<u64>; 2]),
    /// The ISA gives no bound.
    Anything,
}

type Reference = Box<dyn Fn(Rows, usize) -> Vec<Expect>>;

pub struct Form {
    pub name: String,
    /// PTX that sets `d0`, `d1`, ... from `s0`, `s1`, ... It has the thread's lane in `lane`.
    body: String,
    outputs: Vec<Ty>,
    inputs: Vec<Ty>,
    rows: Vec<Vec<u64>>,
    reference: Reference,
}

impl Form {
    /// An instruction that sets its first operand from the others.
    pub fn new(
        opcode: &str,
        output: Ty,
        inputs: &[Ty],
        reference: impl Fn(&[u64]) -> Expect + 'static,
    ) -> Self {
        let sources: String = (0..inputs.len()).map(|at| format!(", s{at}")).collect();
        Self::snippet(
            opcode,
            &format!("{opcode} d0{sources};"),
            &[output],
            inputs,
            move |row| vec![reference(row)],
        )
    }

    pub fn snippet(
        name: &str,
        body: &str,
        outputs: &[Ty],
        inputs: &[Ty],
        reference: impl Fn(&[u64]) -> Vec<Expect> + 'static,
    ) -> Self {
        Self::collective(name, body, outputs, inputs, move |rows, lane| {
            reference(&rows[lane])
        })
    }

    /// One whose results depend on other lanes' operands.
    pub fn collective(
        name: &str,
        body: &str,
        outputs: &[Ty],
        inputs: &[Ty],
        reference: impl Fn(Rows, usize) -> Vec<Expect> + 'static,
    ) -> Self {
        Self {
            name: name.into(),
            body: body.into(),
            outputs: outputs.into(),
            inputs: inputs.into(),
            rows: operands::rows(inputs),
            reference: Box::new(reference),
        }
    }

    /// Changes each row of operands, given its index.
    pub fn adjusting(mut self, adjust: impl Fn(&mut [u64], usize)) -> Self {
        self.rows
            .iter_mut()
            .enumerate()
            .for_each(|(index, row)| adjust(row, index));
        self
    }

    fn kernel(&self, index: usize) -> String {
        let (mut before, mut after) = (String::new(), String::new());
        for (at, ty) in self.inputs.iter().enumerate() {
            let load = match ty.bits() {
                1 => format!(
                    "ld.global.b32 word, [from+{}]; setp.ne.b32 s{at}, word, 0;",
                    8 * at
                ),
                bits => format!("ld.global.b{bits} s{at}, [from+{}];", 8 * at),
            };
            writeln!(before, ".reg .{} s{at}; {load}", ty.register()).unwrap();
        }
        for (at, ty) in self.outputs.iter().enumerate() {
            writeln!(before, ".reg .{} d{at};", ty.register()).unwrap();
            match ty.bits() {
                1 => writeln!(
                    after,
                    "selp.b32 word, 1, 0, d{at}; st.global.b32 [to+{}], word;",
                    8 * at
                ),
                bits => writeln!(after, "st.global.b{bits} [to+{}], d{at};", 8 * at),
            }
            .unwrap();
        }
        format!(
            ".visible .entry form{index}(.param .u64 operands, .param .u64 results) {{
            .reg .b32 word, lane; .reg .b64 from, to;
            ld.param.u64 from, [operands]; ld.param.u64 to, [results];
            mov.u32 word, %ctaid.x; mov.u32 lane, %tid.x; mad.lo.u32 word, word, 32, lane;
            mad.wide.u32 from, word, {}, from; mad.wide.u32 to, word, {}, to;
            {before}{{ {} }}\n{after}ret;\n}}\n",
            8 * self.inputs.len(),
            8 * self.outputs.len(),
            self.body,
        )
    }

    pub fn run(&self, bench: &Bench, kernel: &CudaFunction) -> Vec<u64> {
        let operands = bench.stream.clone_htod(&self.rows.concat()).unwrap();
        let mut results = bench
            .stream
            .alloc_zeros::<u64>(self.rows.len() * self.outputs.len())
            .unwrap();
        let mut launch = bench.stream.launch_builder(kernel);
        // SAFETY: each thread has a row of both buffers.
        unsafe {
            launch
                .arg(&operands)
                .arg(&mut results)
                .launch(shape(self.rows.len() as u32 / 32, 32))
        }
        .unwrap();
        bench.stream.clone_dtoh(&results).unwrap()
    }

    /// Each result with its operands, its type and what it should be.
    fn judged<'a>(
        &'a self,
        results: &'a [u64],
    ) -> impl Iterator<Item = (&'a [u64], Ty, u64, Expect)> {
        results
            .chunks(self.outputs.len())
            .enumerate()
            .flat_map(move |(row, results)| {
                let expected = (self.reference)(&self.rows[row / 32 * 32..][..32], row % 32);
                assert_eq!(expected.len(), results.len(), "{}", self.name);
                let each = self.outputs.iter().zip(results).zip(expected);
                each.map(move |((&ty, &result), expected)| {
                    (&self.rows[row][..], ty, result, expected)
                })
            })
    }

    pub fn check(&self, results: &[u64]) -> Result<(), String> {
        let mut wrong = self
            .judged(results)
            .filter(|&(_, ty, result, expected)| match expected {
                Expect::Bits(bits) => result != bits & ty.mask(),
                Expect::Nan => !ty.value(result).is_nan(),
                Expect::Between(low, high) => !(low..=high).contains(&ty.value(result)),
                Expect::Halves(halves) => [result & 0xffff, result >> 16]
                    .into_iter()
                    .zip(halves)
                    .any(|(half, expected)| {
                        expected.map_or(!ty.half().value(half).is_nan(), |bits| {
                            half != bits & 0xffff
                        })
                    }),
                Expect::Anything => false,
            });
        match wrong.next() {
            None => Ok(()),
            Some((row, _, result, expected)) => Err(format!(
                "{row:x?} gives {result:x}, not {expected:x?}; {} more differ",
                wrong.count()
            )),
        }
    }

    /// An FNV-1a hash of the results that are exact, if any are. Which operand's payload a
    /// 64-bit NaN keeps is the compiler's choice, so those count as one value.
    pub fn digest(&self, results: &[u64]) -> Option<String> {
        let mut exact = self
            .judged(results)
            .filter_map(|(_, ty, result, expected)| match expected {
                Expect::Nan if ty == Ty::F64 => Some(u64::MAX),
                Expect::Bits(_) | Expect::Nan | Expect::Halves(_) => Some(result),
                Expect::Between(..) | Expect::Anything => None,
            })
            .peekable();
        exact.peek()?;
        let hash = exact
            .flat_map(u64::to_le_bytes)
            .fold(0x811c_9dc5u32, |hash, byte| {
                (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193)
            });
        Some(format!("{hash:08x}"))
    }
}

pub fn module(forms: &[Form]) -> String {
    let kernels: String = forms
        .iter()
        .enumerate()
        .map(|(index, form)| form.kernel(index))
        .collect();
    format!(".version 8.3\n.target sm_90\n.address_size 64\n{kernels}")
}
