//! Subjects with planted bugs, each beside a twin that has none.

mod assembler;
mod chains;
mod negate;
mod relay;
mod shares;
mod signs;
mod strided;
mod unruly;

use stridefuzz::{Harness, SubjectError};

use self::strided::{Bug, Strided};

/// Attaches the subject with this name.
pub fn attach(name: &str, harness: &mut Harness) -> Result<(), SubjectError> {
    match name.split_once(':').ok_or("a name is SUBJECT:BUG")? {
        ("assembler", bug) => {
            harness.encoding(assembler::Assembler::named(bug).ok_or("no such bug")?)
        }
        ("chains", bug) => harness.access_chains(vec![Box::new(
            chains::Bug::named(bug).ok_or("no such bug")?,
        )]),
        ("negate", "hoards") => {
            let mut subject = negate::Negate::open("right")?;
            subject.hoards = true;
            harness.array(subject)
        }
        ("negate", kernel) => harness.array(negate::Negate::open(kernel)?),
        ("relay", bug) => harness.collective(relay::Relay::open(bug)?),
        ("shares", bug) => harness.collective(shares::Shares::named(bug).ok_or("no such bug")?),
        ("signs", build) => harness.array(signs::Signs::open(build)?),
        ("strided", bug) => harness.array(Strided(Bug::named(bug).ok_or("no such bug")?)),
        ("unruly", vice) => harness.array(unruly::Unruly::named(vice).ok_or("no such vice")?),
        _ => return Err("no such subject".into()),
    }
    Ok(())
}

/// Attaches the subject that the variable `PLANTED` names.
pub fn attach_named(harness: &mut Harness) -> Result<(), SubjectError> {
    attach(&std::env::var("PLANTED")?, harness)
}
