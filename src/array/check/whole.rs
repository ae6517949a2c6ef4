//! Steps whose every element is compared.

use stridefuzz_oracles::array::{Array, Expected, Op};

use super::guard::Guarded;
use super::{Flow, Run};
use crate::array::compare::{compare_values, describe_undefined, unpack};
use crate::array::{Host, Subject};
use crate::{Failure, Finding, Kind, Verdict};

impl<S: Subject> Run<'_, S> {
    pub(super) fn whole_step(&mut self, position: usize) -> Flow {
        let step = &self.program.steps[position];
        let operands: Vec<_> = step.pick(&self.arrays).into_iter().flatten().collect();
        let answer = step.op.evaluate(&operands, &self.conventions);
        let (layout, expected) = answer.map_err(|why| self.expect_refusal(step, why, true))?;
        let is_input = matches!(step.op, Op::Input(_));
        let tensor = match &expected {
            Expected::Exact(bits) if is_input => {
                self.upload(&Host::from_bits(layout.dtype, &layout.shape, bits))?
            }
            _ => self
                .apply(position, false)
                .map_err(|failure| self.judge_failure(position, failure))?,
        };
        self.accept(position, tensor, layout)?;
        self.in_huge_buffer.push(false);

        let is_used = self.program.is_used(position);
        let bits = match expected {
            Expected::Exact(bits)
                if is_used && (is_input || step.op.is_view(&step.pick(&self.layouts))) =>
            {
                self.deferred.push(position);
                bits
            }
            _ => {
                let bits = self.judge_values(position, &expected)?;
                if position + 1 == self.program.steps.len() && expected.is_open() {
                    return Err(Verdict::Inconclusive(
                        "overflow or the subject's conventions leave every value open".into(),
                    ));
                }
                bits
            }
        };
        self.arrays
            .push(Some(Array::new(self.layouts[position].clone(), bits)));
        Ok(())
    }

    /// The verdict for a valid step that failed, which some values excuse.
    fn judge_failure(&mut self, position: usize, failure: Failure) -> Verdict {
        let step = &self.program.steps[position];
        let operands: Vec<_> = step.pick(&self.arrays).into_iter().flatten().collect();
        match step.op.may_refuse(&operands, &self.conventions) {
            Some(why) if failure.is_refusal() => {
                Verdict::Inconclusive(format!("{} refuses {why}", step.op.name()))
            }
            _ => self.blame_call(position, failure),
        }
    }

    fn upload(&mut self, input: &Host) -> Flow<S::Tensor> {
        let on_card = self.monitor.gpu().is_none();
        let uploaded = self.monitor.call("input", || {
            if on_card && let Some((tensor, guard)) = Guarded::upload(self.subject, input)? {
                self.guards.push(guard);
                return Ok(tensor);
            }
            self.subject.upload(input)
        });
        uploaded.map_err(|failure| failure.into_verdict("input"))
    }

    pub(super) fn check_guards(&mut self) -> Flow {
        for guard in &self.guards {
            let changed = self
                .monitor
                .call("download", || guard.first_change(self.subject));
            if let Some(offset) = changed.map_err(|failure| failure.into_verdict("download"))? {
                let title = format!("byte {offset} from the start of an input was overwritten");
                let op = self.program.steps.last().map(|step| step.op.name().into());
                return Err(Finding {
                    op,
                    ..Finding::new(Kind::OutOfBounds, title)
                }
                .into());
            }
        }
        Ok(())
    }

    /// Downloads a step's result, and gives its bits if they are right.
    fn judge_values(&mut self, position: usize, expected: &Expected) -> Flow<Vec<u64>> {
        let (name, layout) = (
            self.program.steps[position].op.name(),
            &self.layouts[position],
        );
        let downloads = self.monitor.download("download", || {
            self.subject.download(&self.tensors[position])
        });
        let (host, again) = downloads.map_err(|failure| failure.into_verdict("download"))?;
        if self.monitor.downloaded_unknown() {
            return Err(Verdict::Inconclusive(
                "a small result comes from blocks that were skipped".into(),
            ));
        }
        let mut element = None;
        let mut judge = || {
            let bits = unpack(name, layout, &host)?;
            if let Some(again) = &again {
                let again = unpack(name, layout, again)?;
                let undefined = (0..bits.len()).filter(|&i| bits[i] != again[i]);
                element = undefined.clone().next();
                describe_undefined(name, layout, undefined)?;
            }
            let compared = compare_values(name, layout, expected, &bits);
            element = compared
                .is_err()
                .then(|| expected.mismatches(layout.dtype, &bits)[0]);
            compared.map(|()| bits)
        };
        judge().map_err(|finding| self.blame_result(position, element.map(|i| i as u64), *finding))
    }

    /// No operation may change its operands.
    pub(super) fn check_inputs(&mut self) -> Flow {
        let program = self.program;
        self.deferred
            .retain(|&position| program.steps[position].operands.is_empty());
        self.judge_deferred()
            .map_err(|verdict| match (verdict, program.steps.last()) {
                (Verdict::Finding(finding), Some(last)) => Finding {
                    title: format!("after {}, its {}", last.op.name(), finding.title),
                    op: Some(last.op.name().into()),
                    ..finding.told_apart_by("changes an operand")
                }
                .into(),
                (verdict, _) => verdict,
            })
    }

    pub(super) fn judge_deferred(&mut self) -> Flow {
        for position in std::mem::take(&mut self.deferred) {
            let Some(array) = &self.arrays[position] else {
                continue;
            };
            match self.judge_values(position, &Expected::Exact(array.bits().to_vec())) {
                // A failed download says nothing about this step: the device may be lost by now.
                Err(Verdict::Finding(finding)) if finding.op.as_deref() != Some("download") => {
                    return Err(Verdict::Finding(finding));
                }
                _ => {}
            }
        }
        Ok(())
    }
}
