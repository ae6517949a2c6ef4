//! Each kind of value, as a proptest strategy and as an `Arbitrary` type.

use arbitrary::{Arbitrary, Unstructured};
use proptest::prelude::Strategy;
use stridefuzz_oracles::access_chain::{Addressing, Chain, Chains};
use stridefuzz_oracles::array::ops::Reshape;
use stridefuzz_oracles::array::{Layout, Program};
use stridefuzz_oracles::collective::Collective;

use super::source::{self, last_layout, last_reshape};

/// Declares a strategy and its twin for `arbitrary`, which both `view` the values of a source.
macro_rules! values {
    ($(#[$doc:meta])* $strategy:ident, $any:ident($value:ty) = $source:ident, $view:expr) => {
        $(#[$doc])*
        pub fn $strategy() -> impl Strategy<Value = $value> {
            source::$source.strategy().prop_map($view)
        }

        #[doc = concat!("A value of [`", stringify!($strategy), "`], from a fuzzer's bytes. Any bytes will do.")]
        ///
        /// ```
        /// # use stridefuzz::arbitrary::Unstructured;
        #[doc = concat!("use stridefuzz::property::", stringify!($any), ";")]
        ///
        #[doc = concat!("let ", stringify!($any), "(value) = Unstructured::new(b\"bytes\").arbitrary().unwrap();")]
        /// println!("{value:?}");
        /// ```
        #[derive(Clone, Debug, PartialEq)]
        pub struct $any(pub $value);

        impl Arbitrary<'_> for $any {
            fn arbitrary(input: &mut Unstructured<'_>) -> arbitrary::Result<Self> {
                source::$source.arbitrary(input).map($view).map(Self)
            }
        }
    };
}

values! {
    /// Shapes of rank 0 to 8, small enough to allocate. They lean on lengths of 0 and 1, and on
    /// those beside a vector, a warp, a block and a launch limit.
    ///
    /// ```
    /// # use stridefuzz::proptest::proptest;
    /// proptest!(|(shape in stridefuzz::property::shapes())| {
    ///     assert!(shape.len() <= 8);
    /// });
    /// ```
    shapes, AnyShape(Vec<usize>) = VIEWS, |program| last_layout(&program).shape
}

values! {
    /// Layouts that views can have: transposed, sliced, flipped, broadcast and offset. Each fits a
    /// buffer of [`Layout::buffer_len`] elements, which is small enough to allocate.
    ///
    /// ```
    /// # use stridefuzz::proptest::proptest;
    /// proptest!(|(layout in stridefuzz::property::layouts())| {
    ///     assert!(layout.is_empty() || layout.address(0) < layout.buffer_len() as u64);
    /// });
    /// ```
    layouts, AnyLayout(Layout) = VIEWS, |program| last_layout(&program)
}

values! {
    /// Layouts whose number of elements or whose buffer reaches about 2^31 or more, for index
    /// arithmetic that needs no memory. They shrink to small ones.
    ///
    /// ```
    /// # use stridefuzz::proptest::proptest;
    /// proptest!(|(layout in stridefuzz::property::huge_layouts())| {
    ///     assert!(layout.len().max(layout.buffer_len()) > 1 << 30);
    /// });
    /// ```
    huge_layouts, AnyHugeLayout(Layout) = HUGE_VIEWS, |program| last_layout(&program)
}

values! {
    /// A layout, and a request to reshape it. Some requests are invalid, as by a wrong count, two
    /// -1s or a product that wraps. [`Op::layout`](crate::array::Op::layout) gives the answer.
    ///
    /// ```
    /// # use stridefuzz::{array::Op, proptest::proptest};
    /// proptest!(|((layout, reshape) in stridefuzz::property::reshapes())| {
    ///     if let Ok(result) = Op::Reshape(reshape).layout(&[&layout]) {
    ///         assert_eq!(result.len(), layout.len());
    ///     }
    /// });
    /// ```
    reshapes, AnyReshape((Layout, Reshape)) = RESHAPES,
    |program| last_reshape(&program).expect("the source has no others")
}

values! {
    /// Numbers of elements: 0, small ones, those beside a power of two, and those at which a 32-bit
    /// index or byte offset wraps.
    ///
    /// ```
    /// # use stridefuzz::proptest::proptest;
    /// proptest!(|(count in stridefuzz::property::counts())| {
    ///     assert!(count.div_ceil(256) * 256 >= count);
    /// });
    /// ```
    counts, AnyCount(usize) = COUNTS, |count| count
}

values! {
    /// Valid MPI-style calls, with their ranks, counts, displacements and extents.
    ///
    /// ```
    /// # use stridefuzz::proptest::proptest;
    /// proptest!(|(call in stridefuzz::property::collectives())| {
    ///     assert!(call.validate().is_ok());
    /// });
    /// ```
    collectives, AnyCollective(Collective) = COLLECTIVES, |call| call
}

values! {
    /// An access chain into a nested type, and a way of addressing under which it has an address.
    ///
    /// ```
    /// # use stridefuzz::proptest::proptest;
    /// proptest!(|((chain, addressing) in stridefuzz::property::chains())| {
    ///     assert!(chain.address(addressing).unwrap() <= addressing.last_address());
    /// });
    /// ```
    chains, AnyChain((Chain, Addressing)) = CHAINS,
    |mut case: Chains| (case.chains.remove(0), case.addressing)
}

values! {
    /// Chains of array operations, of any target. One in ten ends in an invalid request.
    ///
    /// ```
    /// # use stridefuzz::proptest::proptest;
    /// proptest!(|(program in stridefuzz::property::programs())| {
    ///     assert!(program.layouts().len() + 1 >= program.steps.len());
    /// });
    /// ```
    programs, AnyProgram(Program) = PROGRAMS, |program| program
}
