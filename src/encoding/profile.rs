//! The features of a case: the kind of its first instruction, which the fuzzer steers.

use stridefuzz_oracles::encoding::{Answer, Listing, Request};
use stridefuzz_oracles::scramble;

use crate::entropy::hash;
use crate::family::Profile;

fn kind_of<T>(answer: &Answer<T>) -> &'static str {
    match answer {
        Answer::Must(_) => "must",
        Answer::May(_) | Answer::Unknown => "may",
        Answer::Refuse(why) => why,
    }
}

pub fn profile(listing: &Listing) -> Profile {
    let mut profile = Profile {
        weight: listing.requests.len(),
        ..Profile::default()
    };
    if let Some(first) = listing.requests.first() {
        let (isa, direction) = (listing.isa, first.direction());
        let (row, kind) = match first {
            Request::Assemble(instruction) => (
                instruction.definition(),
                kind_of(&isa.assemble(instruction)),
            ),
            Request::Disassemble(word) => {
                (isa.definition_of(*word), kind_of(&isa.disassemble(*word)))
            }
        };
        let request = scramble((isa as u64) << 1 | direction as u64);
        let aspects = [row.map_or("", |row| &row.mnemonic), kind];
        profile.features = aspects
            .map(|aspect| scramble(request ^ hash(aspect.as_bytes())))
            .into();
        profile.requests.push((direction.into(), request));
    }
    profile
}
