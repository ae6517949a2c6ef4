//! Programs from a fuzzer's choices. Nine in ten are valid by construction.

mod builder;
mod contents;
mod near_miss;
mod operands;
mod rows;
mod shapes;
mod slices;
mod windows;

use stridefuzz_oracles::DType;
use stridefuzz_oracles::array::{Layout, NegativeIds, Op, Program};
use strum::{Display, EnumString, VariantArray};

use self::builder::{Builder, Scale};
pub(crate) use self::shapes::usual_length;
use crate::entropy::Entropy;

/// A group of operations that is fuzzed together.
///
/// ```
/// assert_eq!("binary_conv".parse(), Ok(stridefuzz::array::Target::BinaryConv));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Target {
    /// Reshapes of every kind of view.
    Reshape,
    /// Views, copies, joins and padding.
    Strides,
    /// Arithmetic, comparisons and casts.
    Elementwise,
    /// Reductions, scans, sorts and norms.
    Reduce,
    /// Gathers and scatters.
    Index,
    /// Matrix products.
    Matmul,
    /// Convolutions, pooling and resizing.
    Conv,
    /// Layers on bit-packed signs.
    BinaryConv,
    /// Chains of all the others.
    Program,
}

/// What a subject can hold.
#[doc(hidden)]
#[derive(Clone, Debug)]
pub struct Abilities {
    pub dtypes: Vec<DType>,
    /// How rare cases past 2^31 are, if there are to be any.
    pub huge_one_in: Option<usize>,
    pub negative_ids: NegativeIds,
    pub checks_ids: bool,
}

/// Tries at one operation before giving up. A subject that has few operations needs several.
const TRIES: usize = 12;

/// A program for `target` that stays within the subject's `abilities` and what it `supports`.
#[doc(hidden)]
pub fn generate(
    target: Target,
    abilities: &Abilities,
    supports: &dyn Fn(&Op, &[&Layout]) -> bool,
    entropy: &mut Entropy<'_>,
) -> Option<Program> {
    if abilities.dtypes.is_empty() {
        return None;
    }
    let operations = match target {
        Target::Program => entropy.range(2..=6),
        Target::Strides => entropy.weighted(&[(3, 1), (2, 2), (1, 3)]),
        _ => 1,
    };
    let ends_in_near_miss = entropy.one_in(10);
    // Leaving rows out makes long runs of the others, which an even mix hardly ever does.
    let switched_off = if target == Target::Program {
        entropy.u64() & entropy.u64()
    } else {
        0
    };
    let rows = rows::of(target)
        .zip(0..)
        .filter(|&(_, i)| switched_off.rotate_right(i) & 1 == 0)
        .map(|(row, _)| (row.weight, row));

    let is_huge = abilities
        .huge_one_in
        .is_some_and(|count| entropy.one_in(count));
    let scale = if is_huge {
        entropy.pick(&[Scale::FarApart, Scale::Dense])
    } else {
        Scale::Small
    };
    let mut builder = Builder::new(entropy, abilities, supports, scale);
    for left in (0..operations).rev() {
        let spoil = ends_in_near_miss && left == 0;
        let added = (0..TRIES).any(|_| {
            builder
                .attempt(|builder| {
                    let row = builder.entropy.weighted_from(rows.clone())?;
                    let x = builder.first_operand(row)?;
                    let step = (row.build)(builder, x)?;
                    if spoil {
                        near_miss::push(builder, step)
                    } else {
                        builder.push(step)
                    }
                })
                .is_some()
        });
        if !added || builder.ends_in_huge_result() {
            break;
        }
    }
    builder.finish()
}
