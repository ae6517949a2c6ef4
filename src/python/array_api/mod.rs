//! Any library that follows the Python array API standard, as a subject.

mod calls;
mod library;
mod standard;

use std::ops::Range;
use std::path::Path;

use stridefuzz_oracles::array::{Conventions, Layout, Op, Program};

use self::library::Library;
use super::{Interpreter, Request, executable};
use crate::array::{Host, Placement, Subject};
use crate::{Kind, Lost, SubjectError};

/// A Python module whose functions are the array API standard's.
///
/// ```no_run
/// fn attach(harness: &mut stridefuzz::Harness) -> Result<(), stridefuzz::SubjectError> {
///     harness.array(stridefuzz::python::ArrayApi::open("numpy")?);
///     Ok(())
/// }
/// ```
pub struct ArrayApi {
    python: Interpreter,
    library: Library,
    /// The script keeps arrays in numbered slots. Each case fills them from the first.
    next_slot: usize,
}

/// An array that the interpreter holds.
pub struct Remote {
    slot: usize,
    layout: Layout,
    /// The addresses of its buffer, if the library shows them.
    buffer: Option<Range<i64>>,
}

impl ArrayApi {
    /// Imports `module` in the interpreter that [`executable`] names. The current folder is searched
    /// first.
    ///
    /// ```
    /// assert!(stridefuzz::python::ArrayApi::open("no_such_module").is_err());
    /// ```
    pub fn open(module: &str) -> Result<Self, SubjectError> {
        let path = executable();
        let mut python = Interpreter::start(&path, include_str!("adapter.py"))?;
        let opened = python.ask(&Request::new(&("open", module), Vec::new()));
        let (library, _) = opened.map_err(|error| explain(&path, module, &error.to_string()))?;
        Ok(Self {
            python,
            library,
            next_slot: 0,
        })
    }

    /// Makes the request for the next slot. The result may be a view of `operand`.
    fn make(
        &mut self,
        request: &Request,
        operand: Option<&Remote>,
    ) -> Result<Remote, SubjectError> {
        let (odd_dtype, description): (Option<String>, _) = self.python.ask(request)?;
        if let Some(dtype) = odd_dtype {
            let (kind, how) = (Kind::WrongShape, format!("gives an array of {dtype}"));
            return Err(Lost { kind, how }.into());
        }
        // The dtype, the rank and the shape; then perhaps the address, and the strides in bytes.
        let numbers: Vec<i64> = bytemuck::pod_collect_to_vec(&description);
        let dtype = calls::DTYPES[numbers[0] as usize].0;
        let (shape, place) = numbers[2..].split_at(numbers[1] as usize);
        let shape = shape.iter().map(|&length| length as usize).collect();
        let (mut layout, size) = (Layout::dense(dtype, shape)?, dtype.size() as i64);
        let buffer = place.split_first().map(|(&address, strides)| {
            if layout.is_empty() {
                return 0..0;
            }
            layout.strides = strides.iter().map(|stride| stride / size).collect();
            let buffer = operand
                .and_then(|x| x.buffer.clone())
                .filter(|buffer| buffer.contains(&address))
                .unwrap_or_else(|| extent(address, &layout));
            layout.offset = (address - buffer.start) / size;
            buffer
        });
        let slot = self.next_slot;
        self.next_slot += 1;
        Ok(Remote {
            slot,
            layout,
            buffer,
        })
    }
}

/// Why `module` did not open.
fn explain(python: &Path, module: &str, error: &str) -> String {
    let python = python.display();
    let is_missing = |name: &&str| error.ends_with(&format!("No module named '{name}'"));
    match ["numpy", "array_api_compat"].into_iter().find(is_missing) {
        Some(name) => format!(
            "--python needs {name}, which {python} lacks: {python} -m pip install numpy array-api-compat"
        ),
        None => format!("{python} cannot open the module `{module}`: {error}"),
    }
}

/// The addresses that an array covers, whose first element is at `address`.
fn extent(address: i64, layout: &Layout) -> Range<i64> {
    let size = layout.dtype.size() as i64;
    layout
        .long_axes()
        .fold(address..address + size, |covered, (length, stride)| {
            let reach = (length as i64 - 1) * stride * size;
            covered.start + reach.min(0)..covered.end + reach.max(0)
        })
}

impl Subject for ArrayApi {
    type Tensor = Remote;

    fn supports(&self, op: &Op, operands: &[&Layout]) -> bool {
        self.library.supports(op, operands)
    }

    /// Sends what the check of a case that passes will ask, in its order.
    fn foresee(&mut self, program: &Program) {
        self.next_slot = 0;
        let layouts = program.layouts();
        let (mut requests, mut at_the_end) = (Vec::new(), Vec::new());
        for (slot, step) in program.steps.iter().enumerate().take(layouts.len() + 1) {
            let operands = step.pick(&layouts);
            if !self.supports(&step.op, &operands) {
                break;
            }
            requests.push(match &step.op {
                Op::Input(input) => {
                    let host = Host::from_bits(input.dtype, &input.shape, &input.bits());
                    calls::upload(slot, host.dtype, &host.shape, host.bytes)
                }
                op => calls::call(slot, op, &step.operands, operands.first().copied()),
            });
            match (program.is_used(slot), &step.op) {
                _ if slot == layouts.len() => {}
                (true, Op::Input(_)) => at_the_end.push(calls::download(slot)),
                (true, op) if op.is_view(&operands) => {}
                _ => requests.push(calls::download(slot)),
            }
        }
        requests.append(&mut at_the_end);
        self.python.send_ahead(requests);
    }

    fn upload(&mut self, host: &Host) -> Result<Remote, SubjectError> {
        let request = calls::upload(self.next_slot, host.dtype, &host.shape, host.bytes.clone());
        self.make(&request, None)
    }

    fn apply(&mut self, op: &Op, operands: &[&Remote]) -> Result<Remote, SubjectError> {
        let (slots, x) = (
            Vec::from_iter(operands.iter().map(|x| x.slot)),
            operands.first().copied(),
        );
        self.make(
            &calls::call(self.next_slot, op, &slots, x.map(|x| &x.layout)),
            x,
        )
    }

    fn download(&mut self, x: &Remote) -> Result<Host, SubjectError> {
        let ((), bytes) = self.python.ask(&calls::download(x.slot))?;
        Ok(Host {
            dtype: x.layout.dtype,
            shape: x.layout.shape.clone(),
            bytes,
        })
    }

    fn placement(&self, x: &Remote) -> Option<Placement> {
        Some(Placement {
            buffer: x.buffer.as_ref()?.start as usize,
            layout: x.layout.clone(),
        })
    }

    fn conventions(&self) -> Conventions {
        self.library.conventions()
    }
}
