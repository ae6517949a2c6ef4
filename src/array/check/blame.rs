//! Running a failed step again, to name its kernel and the integer that wrapped. A case that passes
//! pays for neither.

use stridefuzz_oracles::array::{Op, Program};

use super::Run;
use crate::array::Subject;
use crate::{Failure, Finding, Verdict};

impl<S: Subject> Run<'_, S> {
    /// The verdict for a call that failed.
    pub(super) fn blame_call(&mut self, position: usize, failure: Failure) -> Verdict {
        let again = matches!(failure, Failure::Fault(_))
            .then(|| self.again(position))
            .flatten();
        let failure = again
            .and_then(Result::err)
            .filter(|again| matches!(again, Failure::Fault(_)))
            .unwrap_or(failure);
        failure.into_verdict(self.program.steps[position].op.name())
    }

    /// The verdict for a result that is wrong, first at the row-major position `element`.
    pub(super) fn blame_result(
        &mut self,
        position: usize,
        element: Option<u64>,
        finding: Finding,
    ) -> Verdict {
        let again = self.again(position).and_then(Result::ok);
        let kernel = again.as_ref().and_then(|_| self.monitor.last_kernel());
        let by = kernel
            .as_ref()
            .map(|kernel| format!(", by the kernel {kernel}"))
            .unwrap_or_default();
        let finding = finding.detail(format!("in step {}{by}", Program::name(position)));
        let (layout, buffer) = (
            &self.layouts[position],
            again
                .as_ref()
                .and_then(|tensor| self.subject.address(tensor)),
        );
        let size = layout.dtype.size() as u64;
        let finding = match (buffer, element) {
            (Some(buffer), Some(element)) if self.is_huge => {
                self.monitor
                    .blame(finding, buffer + layout.address(element) * size, size)
            }
            _ => finding,
        };
        // A library has separate code for each number of spatial axes.
        let finding = match (&self.program.steps[position].op, layout.rank()) {
            (Op::Conv(_) | Op::ConvTranspose(_) | Op::Pool(_) | Op::Resize(_), 4) => {
                finding.told_apart_by("two spatial axes")
            }
            _ => finding,
        };
        Finding {
            op: Some(self.program.steps[position].op.name().into()),
            kernel,
            ..finding
        }
        .into()
    }

    fn again(&mut self, position: usize) -> Option<Result<S::Tensor, Failure>> {
        self.monitor
            .gpu()
            .filter(|_| !self.program.steps[position].operands.is_empty())?;
        Some(self.apply(position, self.is_huge))
    }
}
