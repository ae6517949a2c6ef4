//! An engine that negates `f32` arrays. For one shape it reads past its operand, and still gives
//! the right values: only a sanitizer sees that, and only coverage leads to the shape in time.

use std::hint::black_box;
use std::process::ExitCode;

use stridefuzz::array::ops::Unary;
use stridefuzz::array::{Host, Layout, Op, Subject};
use stridefuzz::{DType, SubjectError};

fn main() -> ExitCode {
    stridefuzz::cli::main(|harness| {
        harness.array(Engine);
        Ok(())
    })
}

struct Engine;

impl Subject for Engine {
    type Tensor = Host;

    fn supports(&self, op: &Op, _: &[&Layout]) -> bool {
        match op {
            Op::Input(input) => input.dtype == DType::F32,
            _ => *op == Op::Unary(Unary::Negative),
        }
    }

    fn upload(&mut self, host: &Host) -> Result<Host, SubjectError> {
        Ok(host.clone())
    }

    fn apply(&mut self, _: &Op, operands: &[&Host]) -> Result<Host, SubjectError> {
        let (shape, x) = (&operands[0].shape, operands[0].elements::<f32>());
        if is_rare(shape) {
            // SAFETY: there is none. This is the planted bug.
            black_box(unsafe { x.as_ptr().add(x.len()).read() });
        }
        let negated: Vec<_> = x.iter().map(|x| -x).collect();
        Ok(Host::from_elements(DType::F32, shape, &negated))
    }

    fn download(&mut self, tensor: &Host) -> Result<Host, SubjectError> {
        Ok(tensor.clone())
    }
}

/// A branch for each axis, so that each right length is new coverage.
fn is_rare(shape: &[usize]) -> bool {
    let is = |axis: usize, length| black_box(shape[axis]) == length;
    shape.len() == 6 && is(0, 3) && is(1, 2) && is(2, 5) && is(3, 1) && is(4, 4) && is(5, 3)
}
