//! The parts of LLVM that turn an access chain into an address.

mod fold;
mod ir;
mod nvptx;
mod plain;
mod spirv;

use stridefuzz::SubjectError;
use stridefuzz::access_chain::Subject;

use self::fold::{Combiner, Folder};

pub fn evaluators() -> Result<Vec<Box<dyn Subject>>, SubjectError> {
    Ok(vec![
        Box::new(Folder::open()?),
        Box::new(Combiner(Folder::open()?)),
        Box::new(nvptx::Nvptx::open()?),
        Box::new(spirv::Translator::open()?),
    ])
}
