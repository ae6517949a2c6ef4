//! The engine agrees with the oracle on seeded cases of each target.

use stridefuzz::{Device, Harness, builtin, property};

macro_rules! agrees_on {
    ($($target:ident)*) => {$(
        #[test]
        fn $target() {
            let mut harness = Harness::open(Device::Virtual, builtin::attach).unwrap();
            property::assert_agrees(&mut harness, stringify!($target), 3000, 1);
        }
    )*};
}

agrees_on!(reshape strides elementwise reduce index program collective access_chain);
