//! Asking a subject what it supports, so that what it lacks does not look untried.

use std::collections::BTreeMap;

use stridefuzz_oracles::scramble;
use strum::VariantArray;

use super::table::{Kinds, dtype_of};
use super::{Coverage, LayoutKind};
use crate::array::{self, Abilities, Conventions, Fill, Input, Layout, Op, Program, Target};
use crate::entropy::{Entropy, stretch};
use crate::{Case, DType, Harness};

/// For each target. Enough to come upon every operation several times.
const PROGRAMS: u64 = 600;

/// For each operation. A subject may have it only for some ranks, arguments or dtypes of ids.
const EXAMPLES: usize = 64;

/// A valid request.
#[derive(Clone)]
struct Request {
    op: Op,
    operands: Vec<Layout>,
    dtype: DType,
}

/// The table of operations, with nothing tried yet.
pub fn survey(harness: &Harness) -> Coverage {
    let mut coverage = Coverage::default();
    let Some(makeable) = kinds_that_it_makes(harness) else {
        return coverage;
    };
    let holds = |dtype| {
        let (shape, fill) = (vec![1], Fill::Values(vec![1]));
        harness.supports(&Input { dtype, shape, fill }.into(), &[])
    };
    let has = |request: &Request| harness.supports(&request.op, &request.operands());
    for (name, examples) in examples() {
        for &dtype in DType::ALL {
            let requests = Vec::from_iter(examples.iter().filter_map(|one| one.on(dtype)));
            let cell = coverage.operations.cell(name, dtype);
            cell.defined = match requests.first() {
                None => continue,
                Some(request) if request.operands.is_empty() => {
                    LayoutKind::Contiguous.bit() | LayoutKind::Empty.bit() | LayoutKind::Huge.bit()
                }
                Some(_) => Kinds::MAX,
            };
            if holds(dtype) && requests.iter().any(has) {
                let has_kind = |&&kind: &&LayoutKind| {
                    let mut laid = requests.iter().filter_map(|x| x.laid(kind)).peekable();
                    laid.peek().is_none() || laid.any(|request| has(&request))
                };
                let kinds = LayoutKind::VARIANTS.iter().filter(has_kind);
                cell.supported = kinds.map(|kind| kind.bit()).sum::<Kinds>();
                cell.supported &= makeable & cell.defined;
            }
        }
    }
    coverage
}

fn inputs() -> impl Iterator<Item = (Target, [u8; 8])> {
    let seeds = |&target| (0..PROGRAMS).map(move |seed| (target, scramble(seed).to_le_bytes()));
    Target::VARIANTS.iter().flat_map(seeds)
}

/// A subject without `flip` or backward slices has no reversed arrays. `None` if it has no arrays.
fn kinds_that_it_makes(harness: &Harness) -> Option<Kinds> {
    let program =
        |(target, input): (Target, [u8; 8])| match harness.generate(&target.to_string(), &input)? {
            Case::Array(program) => Some(program),
            _ => None,
        };
    let layouts = inputs().filter_map(program).flat_map(|one| one.layouts());
    layouts.map(|x| LayoutKind::all_of(&x)).reduce(|a, b| a | b)
}

/// Requests of every operation that the generator has, whatever the subject.
fn examples() -> BTreeMap<&'static str, Vec<Request>> {
    let abilities = Abilities {
        dtypes: DType::ALL.to_vec(),
        huge_one_in: None,
        negative_ids: Conventions::default().negative_ids,
        checks_ids: true,
    };
    let program = |(target, input): (Target, [u8; 8])| -> Option<Program> {
        let bytes = stretch(&input);
        array::generate(target, &abilities, &|_, _| true, &mut Entropy::new(&bytes))
    };
    let mut examples = BTreeMap::<_, Vec<_>>::new();
    for program in inputs().filter_map(program) {
        let layouts = program.layouts();
        let steps = program.steps.iter().zip(&layouts);
        for (step, result) in steps.filter(|(step, _)| !matches!(step.op, Op::Input(_))) {
            let (operands, known) = (
                step.pick(&layouts),
                examples.entry(step.op.name()).or_default(),
            );
            if known.len() < EXAMPLES && !result.is_empty() {
                let dense = |x: &&Layout| Layout::dense(x.dtype, x.shape.clone()).ok();
                known.push(Request {
                    op: step.op.clone(),
                    dtype: dtype_of(&step.op, &operands, result),
                    operands: operands.iter().filter_map(dense).collect(),
                });
            }
        }
    }
    examples
}

impl Request {
    fn operands(&self) -> Vec<&Layout> {
        self.operands.iter().collect()
    }

    /// The same request on another dtype, if it is valid there.
    fn on(&self, dtype: DType) -> Option<Self> {
        let mut request = Self {
            dtype,
            ..self.clone()
        };
        if let Op::Arange(arange) = &mut request.op {
            arange.dtype = dtype;
        }
        let same = |x: &&mut Layout| x.dtype == self.dtype;
        for operand in request.operands.iter_mut().filter(same) {
            operand.dtype = dtype;
        }
        let is_valid = request.op.layout(&request.operands()).is_ok();
        is_valid.then_some(request)
    }

    /// The same request with a first operand of this kind, if its shape allows. It need not be valid.
    fn laid(&self, kind: LayoutKind) -> Option<Self> {
        let mut request = self.clone();
        let x = request.operands.first_mut()?;
        let scale = |x: &mut Layout, by| x.strides.iter_mut().for_each(|stride| *stride *= by);
        match kind {
            LayoutKind::Contiguous | LayoutKind::Huge => {}
            LayoutKind::Offset => x.offset = 1,
            LayoutKind::Permuted => {
                let flipped = Layout::dense(x.dtype, x.clone().transposed().shape);
                *x = flipped.ok()?.transposed();
            }
            LayoutKind::Strided => scale(x, 2),
            LayoutKind::Reversed => {
                x.offset = x.len() as i64;
                scale(x, -1);
            }
            LayoutKind::Broadcast => scale(x, 0),
            LayoutKind::Empty => x.shape.iter_mut().take(1).for_each(|length| *length = 0),
        }
        (LayoutKind::all_of(x) & kind.bit() != 0).then_some(request)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::array::{Host, Subject};
    use crate::coverage::State::{self, NeverTried, Undefined, Unsupported};
    use crate::{Device, SubjectError};

    /// Has `f32` and `i32`, forward slices, and `sum` of contiguous floats.
    struct Narrow;

    impl Subject for Narrow {
        type Tensor = Host;

        fn supports(&self, op: &Op, operands: &[&Layout]) -> bool {
            let result = || op.layout(operands).map(|x| LayoutKind::all_of(&x));
            match op {
                Op::Input(input) => [DType::F32, DType::I32].contains(&input.dtype),
                Op::Slice(_) => result().is_ok_and(|kinds| kinds & LayoutKind::Reversed.bit() == 0),
                _ if op.name() == "sum" => {
                    operands[0].is_contiguous() && operands[0].dtype.is_float()
                }
                _ => false,
            }
        }

        fn upload(&mut self, host: &Host) -> Result<Host, SubjectError> {
            Ok(host.clone())
        }

        fn apply(&mut self, _: &Op, _: &[&Host]) -> Result<Host, SubjectError> {
            unreachable!("a survey runs nothing")
        }

        fn download(&mut self, host: &Host) -> Result<Host, SubjectError> {
            Ok(host.clone())
        }
    }

    #[test]
    fn what_a_subject_lacks_is_apart_from_what_was_never_tried() {
        let mut harness = Harness::open(Device::Cuda, |_| Ok(())).unwrap();
        harness.array(Narrow);
        let table = survey(&harness).operations;
        let state = |op, dtype: DType, kind: LayoutKind| -> State {
            let (_, cells) = table.rows().find(|&(name, _)| name == op).unwrap();
            cells[dtype as usize][kind as usize]
        };
        let expected = [
            ("sum", DType::F32, LayoutKind::Contiguous, NeverTried),
            ("sum", DType::F32, LayoutKind::Offset, NeverTried),
            ("sum", DType::F32, LayoutKind::Strided, Unsupported),
            ("sum", DType::F32, LayoutKind::Huge, Unsupported),
            ("sum", DType::I32, LayoutKind::Contiguous, Unsupported),
            ("sum", DType::F64, LayoutKind::Contiguous, Unsupported),
            ("slice", DType::I32, LayoutKind::Strided, NeverTried),
            ("slice", DType::I32, LayoutKind::Reversed, Unsupported),
            ("sqrt", DType::F32, LayoutKind::Contiguous, Unsupported),
            ("sqrt", DType::Bool, LayoutKind::Contiguous, Undefined),
        ];
        for (op, dtype, kind, expected) in expected {
            assert_eq!(state(op, dtype, kind), expected, "{op} {dtype} {kind}");
        }
    }
}
