//! `stridefuzz mutate`

use anyhow::{Result, bail};
use clap::Args;

use crate::Attach;

#[derive(Args)]
pub struct Mutate {}

impl Mutate {
    pub fn run(&self, _subject: Attach) -> Result<u8> {
        bail!("mutate is not built yet")
    }
}
