//! An engine that only reshapes. For one shape it reads past its input, and still gives the right
//! values: only a sanitizer sees that, and only coverage leads to the shape in time.

use std::hint::black_box;
use std::process::ExitCode;

use stridefuzz::SubjectError;
use stridefuzz::array::ops::CopyMode;
use stridefuzz::array::{Host, Layout, Op, Order, Subject};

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
            Op::Reshape(op) => op.order == Order::C && op.copy != CopyMode::Never,
            _ => matches!(op, Op::Input(_)),
        }
    }

    fn upload(&mut self, host: &Host) -> Result<Host, SubjectError> {
        let copy = host.clone();
        if is_rare(&copy.shape) {
            // SAFETY: there is none. This is the planted bug.
            black_box(unsafe { copy.bytes.as_ptr().add(copy.bytes.len()).read() });
        }
        Ok(copy)
    }

    fn apply(&mut self, op: &Op, operands: &[&Host]) -> Result<Host, SubjectError> {
        let x = operands[0].clone();
        let shape = op.layout(&[&Layout::dense(x.dtype, x.shape)?])?.shape;
        Ok(Host { shape, ..x })
    }

    fn download(&mut self, tensor: &Host) -> Result<Host, SubjectError> {
        Ok(tensor.clone())
    }
}

/// A branch for each axis, so that each right length is new coverage.
fn is_rare(shape: &[usize]) -> bool {
    let is = |axis: usize, length| black_box(shape[axis]) == length;
    shape.len() == 6 && is(0, 3) && is(1, 2) && is(2, 5) && is(3, 1) && is(4, 4)
}
