//! A kernel file's numbers for one case: the launch, and where each buffer's elements lie.

use std::fmt;

use stridefuzz_oracles::array::{Data, Fill};
use stridefuzz_oracles::kernel::{Choice, KernelCase};
use stridefuzz_oracles::syntax::{Formula, Operator, hint};
use stridefuzz_oracles::{DType, Number};

use super::extent::Extent;
use super::scope::Value;
use super::spec::{Arg, Build, Contents, FULL_ALIGNMENT, Role, Spec};
use crate::sizes::HUGE;

pub const MAX_BLOCKS_YZ: i128 = 65535;
const DEFAULT_SHARED_BYTES: u32 = 48 << 10;

/// The virtual GPU holds memory in pieces of this size.
const PAGE_BYTES: u64 = 4096;

/// So many elements are cheap even if each has a page to itself.
pub const FEW_ELEMENTS: u64 = 1 << 11;

/// The costliest case that is run whole. The oracle holds a hundred bytes or so for each element.
pub const MAX_COST: u64 = 1 << 21;

/// A launch for given sizes, which may be past what a card accepts.
#[derive(Clone, Copy)]
pub struct Geometry {
    pub grid: [i128; 3],
    pub block: [i128; 3],
    pub shared: i128,
}

pub struct Plan<'a> {
    pub spec: &'a Spec,
    pub sizes: Vec<u64>,
    pub geometry: Geometry,
    /// Which of the kernel's builds runs, if it has any.
    pub build: usize,
    /// One for each argument. A scalar's has no axes.
    pub extents: Vec<Extent>,
    pub choices: Vec<Choice>,
}

impl Spec {
    /// The parts of a launch that a card limits: a name, a formula, and its most.
    pub fn launch_limits(&self) -> [(&'static str, Formula, i128); 8] {
        let ([x, y, z], [width, height, depth]) = (self.grid.clone(), self.block.clone());
        let threads = width
            .clone()
            .with(Operator::Multiply, height.clone())
            .with(Operator::Multiply, depth.clone());
        let formulas = [x, y, z, width, height, depth, threads, self.shared.clone()];
        let mut formulas = formulas.into_iter();
        self.limits()
            .map(|(name, most)| (name, formulas.next().expect("there are as many"), most))
    }

    fn limits(&self) -> [(&'static str, i128); 8] {
        let shared = self.max_shared.unwrap_or(DEFAULT_SHARED_BYTES).into();
        [
            ("grid.x", i32::MAX.into()),
            ("grid.y", MAX_BLOCKS_YZ),
            ("grid.z", MAX_BLOCKS_YZ),
            ("block.x", 1024),
            ("block.y", 1024),
            ("block.z", 64),
            ("threads per block", 1024),
            ("bytes of dynamic shared memory", shared),
        ]
    }
}

fn product(factors: impl IntoIterator<Item = i128>) -> i128 {
    factors.into_iter().fold(1, i128::saturating_mul)
}

impl Geometry {
    /// A launcher skips a grid with no blocks.
    pub fn is_skipped(&self) -> bool {
        self.grid.contains(&0)
    }
}

impl<'a> Plan<'a> {
    /// For sizes that the contract allows, with default data. `None` if a number outgrows 64 bits.
    pub fn new(spec: &'a Spec, sizes: Vec<u64>) -> Option<Self> {
        let axes =
            |[x, y, z]: &[Formula; 3]| Some([x.value(&sizes)?, y.value(&sizes)?, z.value(&sizes)?]);
        let mut geometry = Geometry {
            grid: axes(&spec.grid)?,
            block: axes(&spec.block)?,
            shared: spec.shared.value(&sizes)?,
        };
        let suits = |build: &Build| build.when.iter().all(|part| part.holds(&sizes));
        let build = spec.builds.iter().position(suits).unwrap_or(0);
        if let Some(build) = spec.builds.get(build) {
            (geometry.block[0], geometry.shared) = (build.threads.into(), build.shared.into());
        }
        let extent = |arg: &Arg| {
            arg.buffer().map_or(Some(Extent::default()), |buffer| {
                Extent::new(buffer, &sizes)
            })
        };
        let extents = spec.args.iter().map(extent).collect::<Option<_>>()?;
        Some(Self {
            spec,
            geometry,
            build,
            extents,
            choices: vec![Choice::default(); spec.args.len()],
            sizes,
        })
    }

    /// The plan of a case that may have been written by hand, or for an older kernel file.
    pub fn of(spec: &'a Spec, case: &KernelCase) -> Result<Self, String> {
        let variables = || spec.scope.variables.iter().map(String::as_str);
        if let Some((name, _)) = case
            .sizes
            .iter()
            .find(|(name, _)| !spec.scope.variables.contains(name))
        {
            return Err(format!(
                "{} has no size named `{name}`{}",
                spec.name,
                hint(name, variables())
            ));
        }
        let size = |name| {
            case.size(name)
                .ok_or_else(|| format!("the case does not give the size `{name}`"))
        };
        let sizes = variables().map(size).collect::<Result<Vec<_>, _>>()?;
        if let Some(broken) = spec
            .contract
            .iter()
            .find(|condition| !condition.formula.holds(&sizes))
        {
            return Err(format!(
                "the case is outside the contract of {}: its sizes do not {}",
                spec.name, broken.demand
            ));
        }
        let mut plan = Self::new(spec, sizes).ok_or("the case's shapes outgrow 64 bits")?;
        for (name, choice) in &case.arguments {
            let names = spec.args.iter().map(|arg| arg.name.as_str());
            let index = names.clone().position(|known| known == name);
            let index = index.ok_or_else(|| {
                format!(
                    "{} has no argument named `{name}`{}",
                    spec.name,
                    hint(name, names)
                )
            })?;
            let align = spec.args[index]
                .buffer()
                .map_or(FULL_ALIGNMENT, |buffer| buffer.align);
            if choice.offset % align != 0 || choice.offset >= FULL_ALIGNMENT {
                return Err(format!(
                    "the case is outside the contract of {}: `{name}` cannot start at offset {}",
                    spec.name, choice.offset
                ));
            }
            plan.choices[index] = *choice;
        }
        Ok(plan)
    }

    pub fn to_case(&self) -> KernelCase {
        let chosen = self
            .spec
            .args
            .iter()
            .zip(&self.choices)
            .filter(|(_, choice)| **choice != Choice::default());
        KernelCase {
            file: self.spec.origin.path.to_string_lossy().into(),
            table: self.spec.name.clone(),
            sizes: self
                .spec
                .scope
                .variables
                .iter()
                .cloned()
                .zip(self.sizes.iter().copied())
                .collect(),
            arguments: chosen
                .map(|(arg, choice)| (arg.name.clone(), *choice))
                .collect(),
        }
    }

    /// Why a card refuses the launch, if it does: the part's name, and words that follow "with".
    pub fn excess(&self) -> Option<(&'static str, String)> {
        let Geometry {
            grid,
            block,
            shared,
        } = self.geometry;
        let values = grid
            .into_iter()
            .chain(block)
            .chain([product(block), shared]);
        let least = [1, 1, 1, 1, 1, 1, 1, 0];
        let mut parts = self
            .spec
            .limits()
            .into_iter()
            .zip(least)
            .zip(values)
            .filter(|_| !self.geometry.is_skipped());
        let (((name, most), least), value) =
            parts.find(|&(((_, most), least), value)| !(least..=most).contains(&value))?;
        Some((
            name,
            format!("{name} = {value}, which must be from {least} to {most}"),
        ))
    }

    /// Roughly the work of checking the case whole, in elements.
    pub fn cost(&self) -> u64 {
        let Geometry { grid, block, .. } = self.geometry;
        if self.excess().is_some() {
            return 0;
        }
        // A thread that only finds itself out of range costs far less than an element.
        let threads = u64::try_from(product(grid).saturating_mul(product(block).max(32)) / 16)
            .unwrap_or(u64::MAX);
        self.extents
            .iter()
            .fold(threads, |cost, extent| cost.saturating_add(extent.count()))
    }

    /// The buffers that hold a result after the launch.
    pub fn results(&self) -> impl Iterator<Item = &Extent> {
        let has_result = |arg: &Arg| {
            arg.buffer()
                .is_some_and(|buffer| buffer.access.has_result())
        };
        let args = self.spec.args.iter().zip(&self.extents);
        args.filter_map(move |(arg, extent)| has_result(arg).then_some(extent))
    }

    /// The bytes from each buffer's first element to its last.
    pub fn spans(&self) -> impl Iterator<Item = u64> {
        let args = self.spec.args.iter().zip(&self.extents);
        args.map(|(arg, extent)| extent.span().saturating_mul(arg.dtype.size() as u64))
    }

    /// Whether an offset in bytes, a count of elements or the count of threads nears 2^31.
    pub fn is_huge(&self) -> bool {
        let threads = product(self.geometry.grid.into_iter().chain(self.geometry.block));
        let mut sizes = self.spans().chain(self.extents.iter().map(Extent::count));
        self.excess().is_none() && (threads >= HUGE.into() || sizes.any(|size| size >= HUGE))
    }

    /// Whether it is checked in part: it has too many elements, or they lie on too many pages.
    pub fn is_sampled(&self) -> bool {
        let is_sparse = self.spans().any(|bytes| bytes > 16 * MAX_COST);
        let pages = |(extent, bytes): (&Extent, u64)| extent.runs().count().min(bytes / PAGE_BYTES);
        self.cost() > MAX_COST
            || self.cost() > FEW_ELEMENTS
                && (is_sparse
                    || self
                        .extents
                        .iter()
                        .zip(self.spans())
                        .map(pages)
                        .sum::<u64>()
                        > FEW_ELEMENTS)
    }

    /// What an argument holds, by position in its memory. `None` for a buffer that holds no input.
    pub fn fill(&self, index: usize) -> Option<Fill> {
        let Arg { dtype, role, .. } = &self.spec.args[index];
        let number = |value| {
            self.spec
                .scope
                .value(value, &self.sizes)
                .unwrap_or(Number::Float(f64::NAN))
        };
        let listed = |values: &'a [Value]| {
            Fill::Values(
                values
                    .iter()
                    .map(|value| dtype.encode(number(value)))
                    .collect(),
            )
        };
        let contents = match role {
            Role::Given(values) => return Some(listed(values)),
            _ => self.spec.args[index].contents()?,
        };
        let allowed = match contents {
            Contents::Listed(values) => listed(values),
            Contents::Ordinary if dtype.is_float() => Fill::Formula {
                data: Data::Real,
                seed: 0,
            },
            Contents::Ordinary | Contents::Any => Fill::Formula {
                data: Data::Special,
                seed: 0,
            },
            Contents::Range(low, high) => match (number(low), number(high)) {
                (Number::Int(low), Number::Int(high)) if !dtype.is_float() => {
                    Fill::Range { low, high, seed: 0 }
                }
                (low, high) => Fill::Between {
                    low: low.to_f64(),
                    high: high.to_f64(),
                    seed: 0,
                },
            },
        };
        // Two arguments never hold the same values by default.
        let choice = Choice {
            seed: self.choices[index].seed.wrapping_add((index as u64) << 32),
            ..self.choices[index]
        };
        Some(choice.fill(*dtype, &allowed))
    }

    /// An input's elements, in row-major order.
    pub fn elements(&self, index: usize) -> Option<Vec<u64>> {
        let (fill, dtype) = (self.fill(index)?, self.spec.args[index].dtype);
        Some(
            self.extents[index]
                .positions()
                .into_iter()
                .map(|position| fill.element(dtype, position))
                .collect(),
        )
    }

    /// The bytes of each parameter, given the address of each buffer argument.
    pub fn parameters(&self, address: impl Fn(usize) -> u64) -> Vec<Vec<u8>> {
        let mut parameters: Vec<_> = self
            .spec
            .params
            .iter()
            .map(|param| vec![0; param.bytes])
            .collect();
        for (index, arg) in self.spec.args.iter().enumerate() {
            let (dtype, values) = match (&arg.role, self.fill(index)) {
                (Role::Given(_), Some(Fill::Values(values))) => (arg.dtype, values),
                (Role::Data(_), Some(fill)) => (arg.dtype, vec![fill.element(arg.dtype, 0)]),
                _ => (DType::U64, vec![address(index)]),
            };
            let places = parameters[arg.param][arg.offset..].chunks_mut(dtype.size());
            places.zip(values).for_each(|(place, bits)| {
                place.copy_from_slice(&bits.to_le_bytes()[..dtype.size()])
            });
        }
        parameters
    }
}

impl fmt::Display for Geometry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let axes = |axes: [i128; 3]| match axes {
            [x, 1, 1] => format!("{x}"),
            [x, y, 1] => format!("({x}, {y})"),
            [x, y, z] => format!("({x}, {y}, {z})"),
        };
        let shared = if self.shared == 0 {
            String::new()
        } else {
            format!(", {}", self.shared)
        };
        write!(f, "<<<{}, {}{shared}>>>", axes(self.grid), axes(self.block))
    }
}
