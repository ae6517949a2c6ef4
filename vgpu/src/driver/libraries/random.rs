//! cuRAND's pseudo-random generators. The distributions are NVIDIA's, and the numbers are not.

use std::f64::consts::TAU;

use crate::device::routine_fault;
use crate::driver::pointers::Out;
use crate::driver::state::{Driver, Handle, in_order};
use crate::driver::status::Error;
use crate::memory::PAGE;

/// A `curandStatus_t`.
#[derive(Clone, Copy)]
pub enum Refusal {
    NotInitialized = 101,
    OutOfRange = 104,
    LengthNotMultiple = 105,
    LaunchFailure = 201,
    /// cuRAND has no "not supported"; this says that the card lacks a feature.
    ArchMismatch = 204,
}

type Status<T = ()> = Result<T, Refusal>;

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        match error {
            Error::InvalidValue => Self::OutOfRange,
            Error::NotSupported => Self::ArchMismatch,
            _ => Self::LaunchFailure,
        }
    }
}

/// Runs a call, and gives its `curandStatus_t`.
pub fn curand(call: impl FnOnce(&mut Driver) -> Status) -> u32 {
    let mut status = Err(Refusal::LaunchFailure);
    in_order(|driver| {
        status = call(driver);
        Ok(())
    });
    status.map_or_else(|refusal| refusal as u32, |()| 0)
}

/// SplitMix64, whose numbers depend on the seed and the position alone.
#[derive(Clone, Copy, Default)]
pub struct Generator {
    seed: u64,
    offset: u64,
    drawn: u64,
}

fn mix(mut bits: u64) -> u64 {
    bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ bits >> 31
}

impl Generator {
    fn draw(&mut self) -> u64 {
        self.drawn += 1;
        let position = self.offset.wrapping_add(self.drawn);
        mix(mix(self.seed).wrapping_add(position.wrapping_mul(0x9e37_79b9_7f4a_7c15)))
    }
}

/// In (0, 1].
fn uniform(bits: u64) -> f64 {
    ((bits >> 11) + 1) as f64 / (1u64 << 53) as f64
}

/// By the Box-Muller transform.
fn normal(bits: u64, mean: f64, deviation: f64) -> f64 {
    mean + deviation * (-2.0 * uniform(bits).ln()).sqrt() * (TAU * uniform(mix(bits))).cos()
}

/// Normal numbers are made in pairs.
fn even(count: u64) -> Status<u64> {
    count
        .is_multiple_of(2)
        .then_some(count)
        .ok_or(Refusal::LengthNotMultiple)
}

impl Driver {
    fn generator(&mut self, generator: Handle) -> Status<&mut Generator> {
        self.libraries
            .generators
            .get_mut(&generator)
            .ok_or(Refusal::NotInitialized)
    }

    fn generate<const SIZE: usize>(
        &mut self,
        generator: Handle,
        to: u64,
        count: u64,
        value: impl Fn(u64) -> [u8; SIZE],
    ) -> Status {
        const NAME: &str = "curandGenerate";
        let mut numbers = *self.generator(generator)?;
        let len = count.saturating_mul(SIZE as u64);
        if len == 0 {
            return Ok(());
        }
        self.run(NAME.into(), |driver| {
            let memory = &mut driver.device.memory;
            let (allocation, start) = memory
                .allocations
                .range(to, len, "writes")
                .map_err(|fault| routine_fault(NAME, *fault))?;
            for done in (0..len).step_by(PAGE) {
                let values = (0..(len - done).min(PAGE as u64) / SIZE as u64)
                    .flat_map(|_| value(numbers.draw()));
                allocation.write(start + done, &values.collect::<Vec<u8>>(), &mut memory.pool);
            }
            Ok(())
        })?;
        self.generator(generator)
            .map(|generator| *generator = numbers)
    }
}

api! { curand:
    fn curandCreateGenerator(generator: Out<Handle>, kind: u32) |driver| {
        if !(100..200).contains(&kind) {
            return Err(driver.unsupported("a quasi-random generator of cuRAND".into()).into());
        }
        let handle = driver.new_handle();
        driver.libraries.generators.insert(handle, Generator::default());
        Ok(generator.set(handle)?)
    };
    fn curandDestroyGenerator(generator: Handle) |driver| driver.libraries.generators.remove(&generator).map(drop).ok_or(Refusal::NotInitialized);
    fn curandSetStream | curandSetGeneratorOrdering | curandGenerateSeeds(generator: Handle) |driver| driver.generator(generator).map(drop);
    fn curandSetPseudoRandomGeneratorSeed(generator: Handle, seed: u64) |driver| {
        driver.generator(generator).map(|generator| (generator.seed, generator.drawn) = (seed, 0))
    };
    fn curandSetGeneratorOffset(generator: Handle, offset: u64) |driver| {
        driver.generator(generator).map(|generator| (generator.offset, generator.drawn) = (offset, 0))
    };

    fn curandGenerate(generator: Handle, to: u64, count: u64) |driver| {
        driver.generate(generator, to, count, |bits| (bits as u32).to_le_bytes())
    };
    fn curandGenerateUniform(generator: Handle, to: u64, count: u64) |driver| {
        driver.generate(generator, to, count, |bits| (uniform(bits) as f32).to_le_bytes())
    };
    fn curandGenerateUniformDouble(generator: Handle, to: u64, count: u64) |driver| {
        driver.generate(generator, to, count, |bits| uniform(bits).to_le_bytes())
    };
    fn curandGenerateNormal(generator: Handle, to: u64, count: u64, mean: f32, deviation: f32) |driver| {
        driver.generate(generator, to, even(count)?, |bits| (normal(bits, mean.into(), deviation.into()) as f32).to_le_bytes())
    };
    fn curandGenerateNormalDouble(generator: Handle, to: u64, count: u64, mean: f64, deviation: f64) |driver| {
        driver.generate(generator, to, even(count)?, |bits| normal(bits, mean, deviation).to_le_bytes())
    };
    fn curandGenerateLogNormal(generator: Handle, to: u64, count: u64, mean: f32, deviation: f32) |driver| {
        driver.generate(generator, to, even(count)?, |bits| (normal(bits, mean.into(), deviation.into()).exp() as f32).to_le_bytes())
    };
    fn curandGenerateLogNormalDouble(generator: Handle, to: u64, count: u64, mean: f64, deviation: f64) |driver| {
        driver.generate(generator, to, even(count)?, |bits| normal(bits, mean, deviation).exp().to_le_bytes())
    };
}
