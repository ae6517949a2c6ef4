//! Running a program on a subject, a step at a time, beside the oracle.

mod blame;
mod guard;
mod huge;
mod whole;

use stridefuzz_oracles::array::ops::{Cast, Copy, CopyMode, Reshape};
use stridefuzz_oracles::array::{Array, Conventions, Layout, NoResult, Op, Order, Program, Step};

use self::guard::Guarded;
use super::anatomy::{weight, work};
use super::compare::{compare_placement, compare_type};
use super::{Placement, Subject, profile};
use crate::{Agreement, DType, Failure, Finding, Kind, Monitor, SubjectError, Verdict};

/// A case whose weight is more than this is checked in part.
const MAX_WHOLE_CASE: usize = 1 << 22;

/// In such a case, the largest array that the oracle still holds.
pub(super) const MAX_WHOLE: usize = 1 << 19;

pub fn check<S: Subject>(subject: &mut S, monitor: &mut Monitor, program: &Program) -> Verdict {
    let (layouts, steps) = (program.layouts(), program.steps.len());
    let mut run = Run {
        conventions: subject.conventions(),
        is_huge: weight(program, &layouts) > MAX_WHOLE_CASE,
        subject,
        monitor,
        program,
        tensors: Vec::with_capacity(steps),
        placements: Vec::with_capacity(steps),
        layouts: Vec::with_capacity(steps),
        arrays: Vec::with_capacity(steps),
        in_huge_buffer: Vec::with_capacity(steps),
        guards: Vec::new(),
        deferred: Vec::with_capacity(steps),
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
        (Verdict::Agree(agreement), _) => Verdict::Agree(Agreement {
            huge: profile::is_huge(&layouts),
            ..agreement
        }),
        (verdict, _) => verdict,
    }
}

fn dtype_of<S: Subject>(subject: &mut S, tensor: &S::Tensor) -> Result<DType, SubjectError> {
    Ok(match subject.placement(tensor) {
        Some(placement) => placement.layout.dtype,
        None => subject.download(tensor)?.dtype,
    })
}

/// A verdict reached before the last step ends the run, so it travels as an error.
type Flow<T = ()> = Result<T, Verdict>;

/// The lists have an entry for each step that has run.
struct Run<'a, S: Subject> {
    subject: &'a mut S,
    monitor: &'a mut Monitor,
    program: &'a Program,
    conventions: Conventions,
    is_huge: bool,
    tensors: Vec<S::Tensor>,
    placements: Vec<Option<Placement>>,
    /// The subject's layouts where it shows them, and otherwise the oracle's.
    layouts: Vec<Layout>,
    /// The subject's own results, so that one step's rounding is not held against the next.
    arrays: Vec<Option<Array>>,
    /// A subject may download a whole buffer to give a view of it, so these are never downloaded.
    in_huge_buffer: Vec<bool>,
    guards: Vec<Guarded<S::Tensor>>,
    /// Inputs and views that a later step reads. The inputs are downloaded at the end, and the
    /// views only if a step fails.
    deferred: Vec<usize>,
}

impl<S: Subject> Run<'_, S> {
    fn all_steps(&mut self) -> Flow {
        for (position, step) in self.program.steps.iter().enumerate() {
            let layout = self.layout_of(step)?;
            let reads_in_part = |&x: &usize| {
                self.arrays[x].is_none()
                    || (self.in_huge_buffer[x] && step.op.is_view(&step.pick(&self.layouts)))
            };
            let size = || work(&step.op, &step.pick(&self.layouts), &layout).max(layout.len());
            if self.is_huge && (size() > MAX_WHOLE || step.operands.iter().any(reads_in_part)) {
                self.huge_step(position, layout)?;
            } else {
                self.whole_step(position)?;
            }
        }
        self.check_guards()?;
        self.check_inputs()
    }

    /// The right layout for a step's result. A request that has none ends the run.
    fn layout_of(&mut self, step: &Step) -> Flow<Layout> {
        let (op, operands) = (&step.op, step.pick(&self.layouts));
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
        op.layout(&operands)
            .map_err(|why| self.expect_refusal(step, why, false))
    }

    /// Where the fault lies `in_the_data`, only a kernel can see it, and a card reports that late.
    fn expect_refusal(&mut self, step: &Step, why: NoResult, in_the_data: bool) -> Verdict {
        let why = match why {
            NoResult::Invalid(why) => why,
            NoResult::Undefined(why) => return Verdict::Inconclusive(why),
        };
        let (name, operands) = (step.op.name(), step.pick(&self.tensors));
        // A subject that wrongly takes on a huge request must not be left to carry it out.
        let outcome = self.monitor.sampling(self.is_huge.then_some(0), |monitor| {
            monitor.call(name, || {
                let tensor = self.subject.apply(&step.op, &operands)?;
                in_the_data
                    .then(|| self.subject.download(&tensor))
                    .transpose()
            })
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
                    ..Finding::new(Kind::AcceptedInvalid, title).told_apart_by(&why)
                }
                .into()
            }
        }
    }

    /// Runs a step. One that the oracle cannot hold whole runs only some of its blocks.
    fn apply(&mut self, position: usize, with_blame: bool) -> Result<S::Tensor, Failure> {
        let step = &self.program.steps[position];
        // From the case alone, so that a replay runs the same blocks.
        let seed = self.is_huge.then(|| {
            let operands = step.pick(&self.layouts);
            let size = |result: Layout| work(&step.op, &operands, &result).max(result.len());
            let largest = operands
                .iter()
                .map(|x| x.len())
                .chain(step.op.layout(&operands).map(size))
                .max();
            largest
                .filter(|&count| count > MAX_WHOLE)
                .map(|count| count as u64)
        });
        let operands = step.pick(&self.tensors);
        let cast = self.declared_cast(step);
        self.monitor.sampling(seed.flatten(), |monitor| {
            let mut call = |monitor: &mut Monitor| {
                monitor.call(step.op.name(), || {
                    let result = self.subject.apply(&step.op, &operands)?;
                    match cast {
                        Some((from, dtype)) if dtype_of(self.subject, &result)? == from => {
                            self.subject.apply(&Cast { dtype }.into(), &[&result])
                        }
                        _ => Ok(result),
                    }
                })
            };
            if with_blame {
                monitor.blaming(call)
            } else {
                call(monitor)
            }
        })
    }

    /// The dtype that the subject declares for a step's result and the oracle's, if they differ.
    fn declared_cast(&self, step: &Step) -> Option<(DType, DType)> {
        let dtype = match step.op {
            Op::Reduce(_) | Op::Lanewise(_) => {
                step.op.layout(&step.pick(&self.layouts)).ok()?.dtype
            }
            _ => return None,
        };
        let declared = self.conventions.result_dtype(&step.op, dtype);
        (declared != dtype).then_some((declared, dtype))
    }

    /// Keeps a step's result, and judges where it lies against the `expected` layout.
    fn accept(&mut self, position: usize, tensor: S::Tensor, expected: Layout) -> Flow {
        let Step { op, operands } = &self.program.steps[position];
        let placement = self.subject.placement(&tensor);
        let judged = placement.as_ref().map_or(Ok(()), |got| {
            compare_type(op.name(), &expected, got.layout.dtype, &got.layout.shape)?;
            match operands[..] {
                [x] if let Some(x) = &self.placements[x] => {
                    compare_placement(op, x, &expected, got, &self.conventions)
                }
                _ => Ok(()),
            }
        });
        self.layouts.push(
            placement
                .as_ref()
                .map_or(expected, |got| got.layout.clone()),
        );
        self.placements.push(placement);
        self.tensors.push(tensor);
        judged.map_err(|finding| self.blame_result(position, None, *finding))
    }
}
