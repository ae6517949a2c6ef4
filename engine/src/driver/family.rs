//! The committed PTX modules, and the names of their kernels.

use crate::DType;

/// A PTX module. The Rust module that launches its kernels declares it with [`family!`].
#[derive(Debug)]
pub(crate) struct Family {
    pub name: &'static str,
    /// Ends in a NUL, as the driver wants.
    pub ptx: &'static str,
}

/// `family!(COPY = "copy", Packs<2>)` declares the static `COPY` for `kernels/copy.cu`. It comes
/// with a test that every kernel's first parameter has the size of one of the listed types.
macro_rules! family {
    ($family:ident = $name:literal, $($plan:ty),+) => {
        static $family: $crate::driver::Family = $crate::driver::Family {
            name: $name,
            ptx: concat!(
                include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/kernels/ptx/", $name, ".ptx")),
                "\0"
            ),
        };

        // Uses the types outside tests too, so that their imports need no `cfg`.
        const _: () = { $(assert!(size_of::<$plan>() > 0);)+ };

        #[cfg(test)]
        #[allow(non_snake_case)]
        mod $family {
            use super::*;

            #[test]
            fn plans_have_the_size_that_the_kernels_declare() {
                assert_eq!($family.plan_sizes(), [$(size_of::<$plan>()),+].into());
            }
        }
    };
}
pub(crate) use family;

/// One of a family's kernels.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Kernel {
    /// `FAMILY_DTYPE`. A bool goes to the kernel for u8.
    Typed(DType),
    Named(&'static str),
}

impl Kernel {
    /// For kernels that only move elements, and so exist once for each width.
    pub fn of_width(dtype: DType) -> Self {
        Self::Typed(match dtype.size() {
            1 => DType::U8,
            2 => DType::U16,
            4 => DType::U32,
            _ => DType::U64,
        })
    }

    /// For kernels that treat signed integers as unsigned ones.
    pub fn ignoring_sign(dtype: DType) -> Self {
        match dtype.is_float() {
            true => Self::Typed(dtype),
            false => Self::of_width(dtype),
        }
    }
}

impl From<DType> for Kernel {
    fn from(dtype: DType) -> Self {
        match dtype {
            DType::Bool => Self::Typed(DType::U8),
            _ => Self::Typed(dtype),
        }
    }
}

impl From<&'static str> for Kernel {
    fn from(name: &'static str) -> Self {
        Self::Named(name)
    }
}

impl Family {
    pub(super) fn entry(&self, kernel: Kernel) -> String {
        match kernel {
            Kernel::Typed(dtype) => format!("{}_{dtype}", self.name),
            Kernel::Named(name) => name.into(),
        }
    }

    /// The sizes of the structs that its kernels take first.
    #[cfg(test)]
    pub fn plan_sizes(&self) -> std::collections::BTreeSet<usize> {
        let declarations = self.ptx.lines().filter(|line| line.starts_with(".param"));
        declarations
            .filter_map(|line| line.split_once("_param_0[")?.1.split_once(']'))
            .map(|(size, _)| size.parse().unwrap())
            .collect()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_ptx_fits_its_budget() {
        let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/kernels/ptx"));
        let sizes = folder.unwrap().map(|file| file?.metadata());
        let total: u64 = sizes.map(|file| file.unwrap().len()).sum();
        assert!((1..4_000_000).contains(&total), "{total} bytes");
    }
}
