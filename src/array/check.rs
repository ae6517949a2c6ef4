//! Running a program on a subject, a step at a time, beside the oracle.

use stridefuzz_oracles::array::ops::{Copy, CopyMode, Reshape};
use stridefuzz_oracles::array::{
    Array, Conventions, Expected, Layout, NoResult, Op, Order, Program, Step,
};

use super::compare::{compare_placement, compare_type, compare_values, describe_undefined, unpack};
use super::guard::Guarded;
use super::{Host, Placement, Subject};
use crate::{Agreement, Finding, Kind, Monitor, Verdict};

/// The oracle holds every element of every step, at up to 32 bytes each.
pub(super) const MAX_ELEMENTS: usize = 1 << 24;

pub fn check<S: Subject>(subject: &mut S, monitor: &mut Monitor, program: &Program) -> Verdict {
    let mut run = Run {
        conventions: subject.conventions(),
        subject,
        monitor,
        program,
        tensors: Vec::new(),
        placements: Vec::new(),
        arrays: Vec::new(),
        guards: Vec::new(),
        deferred: Vec::new(),
        elements: 0,
    };
    let verdict = match run.all_steps() {
        Ok(()) => Verdict::Agree(Agreement::default()),
        // A step that was taken on trust may be the one at fault.
        Err(verdict @ Verdict::Finding(_)) => run.judge_deferred().err().unwrap_or(verdict),
        Err(verdict) => verdict,
    };
    // Freeing is the subject's code too, and a fault in it belongs to this case.
    let Run {
        tensors, guards, ..
    } = run;
    let freed = monitor.call("drop", || {
        drop((tensors, guards));
        Ok(())
    });
    match (verdict, freed) {
        (Verdict::Agree(Agreement { refused: false, .. }), Err(failure)) => {
            failure.into_verdict("drop")
        }
        (verdict, _) => verdict,
    }
}

/// A verdict reached before the last step ends the run, so it travels as an error.
type Flow<T = ()> = Result<T, Verdict>;

struct Run<'a, S: Subject> {
    subject: &'a mut S,
    monitor: &'a mut Monitor,
    program: &'a Program,
    conventions: Conventions,
    tensors: Vec<S::Tensor>,
    placements: Vec<Option<Placement>>,
    /// The subject's own results, so that one step's rounding is not held against the next.
    arrays: Vec<Array>,
    guards: Vec<Guarded<S::Tensor>>,
    /// Inputs and views that a later step reads. They are downloaded only if that step fails.
    deferred: Vec<usize>,
    elements: usize,
}

impl<S: Subject> Run<'_, S> {
    fn all_steps(&mut self) -> Flow {
        let mut left_open = false;
        for position in 0..self.program.steps.len() {
            left_open = self.step(position)?;
        }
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
        if left_open {
            return Err(Verdict::Inconclusive(
                "the subject's conventions leave every value open".into(),
            ));
        }
        Ok(())
    }

    /// Runs and judges one step. Says whether any value would have been right.
    fn step(&mut self, position: usize) -> Flow<bool> {
        let step = &self.program.steps[position];
        let (layout, expected) = self.consult_oracle(step)?;
        let is_exact_move =
            matches!(step.op, Op::Input(_)) || step.op.is_view(&self.operand_layouts(step));
        let (tensor, known) = match (&step.op, expected) {
            (Op::Input(_), expected) => {
                let input = Array::new(layout.clone(), expected.into_nominal(layout.dtype));
                (self.upload(&input)?, Ok(input))
            }
            (op, expected) => (
                self.apply(step)
                    .map_err(|failure| failure.into_verdict(op.name()))?,
                Err(expected),
            ),
        };
        self.placements.push(self.subject.placement(&tensor));
        self.tensors.push(tensor);
        self.judge_placement(position, &layout)
            .map_err(|finding| self.blame(position, *finding))?;

        let mut left_open = false;
        let mut array = match known {
            Ok(input) => input,
            Err(Expected::Exact(bits)) if is_exact_move => Array::new(layout, bits),
            Err(expected) => {
                left_open = expected.is_open();
                let bits = self.judge_values(position, &layout, &expected)?;
                Array::new(layout, bits)
            }
        };
        if is_exact_move && self.program.is_used(position) {
            self.deferred.push(position);
        } else if is_exact_move {
            self.judge_values(
                position,
                &array.layout,
                &Expected::Exact(array.bits().to_vec()),
            )?;
        }
        if let Some(placement) = &self.placements[position] {
            array.layout.clone_from(&placement.layout);
        }
        self.arrays.push(array);
        Ok(left_open)
    }

    fn operand_layouts(&self, step: &Step) -> Vec<&Layout> {
        step.operands
            .iter()
            .map(|&operand| &self.arrays[operand].layout)
            .collect()
    }

    /// The right result of a step. An invalid request is put to the subject here, and ends the run.
    fn consult_oracle(&mut self, step: &Step) -> Flow<(Layout, Expected)> {
        let (op, operands) = (&step.op, self.operand_layouts(step));
        let needs_strides = matches!(
            op,
            Op::Reshape(
                Reshape {
                    order: Order::A,
                    ..
                } | Reshape {
                    copy: CopyMode::Never,
                    ..
                }
            ) | Op::Copy(Copy { order: Order::A })
        );
        if !self.subject.supports(op, &operands)
            || (needs_strides && self.placements[step.operands[0]].is_none())
        {
            return Err(Verdict::Unsupported(op.name().into()));
        }
        let count = op.layout(&operands).map(|layout| layout.len());
        self.elements = self.elements.saturating_add(*count.as_ref().unwrap_or(&0));
        if self.elements > MAX_ELEMENTS {
            return Err(Verdict::Inconclusive(format!(
                "the case has over {MAX_ELEMENTS} elements"
            )));
        }
        match op.evaluate(&step.pick(&self.arrays), &self.conventions) {
            Ok(answer) => Ok(answer),
            Err(NoResult::Undefined(why)) => Err(Verdict::Inconclusive(why)),
            Err(NoResult::Invalid(why)) => Err(self.expect_refusal(step, &why, count.is_ok())),
        }
    }

    /// Where the fault lies `in_the_data`, only a kernel can see it, and a card reports that late.
    fn expect_refusal(&mut self, step: &Step, why: &str, in_the_data: bool) -> Verdict {
        let (name, operands) = (step.op.name(), step.pick(&self.tensors));
        let outcome = self.monitor.call(name, || {
            let tensor = self.subject.apply(&step.op, &operands)?;
            in_the_data
                .then(|| self.subject.download(&tensor))
                .transpose()
        });
        match outcome {
            Err(failure) if failure.is_refusal() => Verdict::Agree(Agreement {
                refused: true,
                huge: false,
            }),
            Err(failure) => failure.into_verdict(name),
            Ok(_) => {
                let title = format!("{name} accepts an invalid request: {why}");
                Finding {
                    op: Some(name.into()),
                    ..Finding::new(Kind::AcceptedInvalid, title).told_apart_by(why)
                }
                .into()
            }
        }
    }

    fn upload(&mut self, input: &Array) -> Flow<S::Tensor> {
        let on_card = self.monitor.gpu().is_none();
        let uploaded = self.monitor.call("input", || {
            if on_card && let Some((tensor, guard)) = Guarded::upload(self.subject, input)? {
                self.guards.push(guard);
                return Ok(tensor);
            }
            self.subject.upload(&Host::from(input))
        });
        uploaded.map_err(|failure| failure.into_verdict("input"))
    }

    fn apply(&mut self, step: &Step) -> Result<S::Tensor, crate::Failure> {
        let operands = step.pick(&self.tensors);
        self.monitor
            .call(step.op.name(), || self.subject.apply(&step.op, &operands))
    }

    fn judge_placement(&self, position: usize, expected: &Layout) -> Result<(), Box<Finding>> {
        let Step { op, operands } = &self.program.steps[position];
        let Some(got) = &self.placements[position] else {
            return Ok(());
        };
        compare_type(op.name(), expected, got.layout.dtype, &got.layout.shape)?;
        match operands[..] {
            [operand] if let Some(operand) = &self.placements[operand] => {
                compare_placement(op, operand, expected, got, &self.conventions)
            }
            _ => Ok(()),
        }
    }

    /// Downloads a step's result, and gives its bits if they are right.
    fn judge_values(
        &mut self,
        position: usize,
        layout: &Layout,
        expected: &Expected,
    ) -> Flow<Vec<u64>> {
        let name = self.program.steps[position].op.name();
        let downloads = self.monitor.download("download", || {
            self.subject.download(&self.tensors[position])
        });
        let (host, again) = downloads.map_err(|failure| failure.into_verdict("download"))?;
        let judge = || {
            let bits = unpack(name, layout, &host)?;
            if let Some(again) = again {
                let again = unpack(name, layout, &again)?;
                describe_undefined(
                    name,
                    layout,
                    (0..bits.len()).filter(|&i| bits[i] != again[i]),
                )?;
            }
            compare_values(name, layout, expected, &bits).map(|()| bits)
        };
        judge().map_err(|finding| self.blame(position, *finding))
    }

    fn judge_deferred(&mut self) -> Flow {
        for position in std::mem::take(&mut self.deferred) {
            let array = self.arrays[position].clone();
            match self.judge_values(
                position,
                &array.layout,
                &Expected::Exact(array.bits().to_vec()),
            ) {
                // A failed download says nothing about this step: the device may be lost by now.
                Err(Verdict::Finding(finding)) if finding.op.as_deref() != Some("download") => {
                    return Err(Verdict::Finding(finding));
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Names the step's operation and kernel. Running it again spares every good case the lookup.
    fn blame(&mut self, position: usize, finding: Finding) -> Verdict {
        let step = &self.program.steps[position];
        let ran_again = !step.operands.is_empty() && self.apply(step).is_ok();
        let kernel = self.monitor.last_kernel().filter(|_| ran_again);
        let by = kernel
            .as_ref()
            .map(|kernel| format!(", by the kernel {kernel}"))
            .unwrap_or_default();
        let finding = finding.detail(format!("in step {}{by}", Program::name(position)));
        Finding {
            op: Some(step.op.name().into()),
            kernel,
            ..finding
        }
        .into()
    }
}
