//! Comparing a subject's addresses with the oracle's.

use stridefuzz_oracles::access_chain::{Addressing, Chain, Chains, NoAddress, Rule};

use super::Subject;
use crate::{Agreement, Finding, Kind, Monitor, Verdict};

pub fn check(subject: &mut dyn Subject, monitor: &mut Monitor, case: &Chains) -> Verdict {
    let (name, addressing) = (subject.name(), case.addressing);
    let blame = |finding| {
        Verdict::from(Finding {
            op: Some(name.into()),
            ..finding
        })
    };
    let (mut valid, mut expected, mut agreement) = (Vec::new(), Vec::new(), Agreement::default());
    for chain in &case.chains {
        match chain.address(addressing) {
            Ok(address) => {
                agreement.huge |= chain
                    .exact_offset()
                    .is_ok_and(|offset| i32::try_from(offset).is_err());
                valid.push(chain.clone());
                expected.push(address);
            }
            Err(NoAddress::Undefined(why)) => return Verdict::Inconclusive(why.into()),
            Err(NoAddress::Invalid(why)) => match monitor.call(name, || {
                subject.addresses(addressing, std::slice::from_ref(chain))
            }) {
                Err(failure) if failure.is_refusal() => agreement.refused = true,
                Err(failure) => return failure.into_verdict(name),
                Ok(_) => {
                    let title = format!("{name} accepts an invalid chain: {why}");
                    return blame(
                        Finding::new(Kind::AcceptedInvalid, title)
                            .told_apart_by(why)
                            .detail(chain.to_string()),
                    );
                }
            },
        }
    }
    if valid.is_empty() {
        return Verdict::Agree(agreement);
    }
    let (got, again) = match monitor.download(name, || subject.addresses(addressing, &valid)) {
        Ok(results) => results,
        Err(failure) => return failure.into_verdict(name),
    };
    if got.len() != valid.len() {
        return blame(Finding::new(
            Kind::WrongShape,
            format!(
                "{name} gives {} addresses for {} chains",
                got.len(),
                valid.len()
            ),
        ));
    } else if again.is_some_and(|again| again != got) {
        return blame(Finding::new(
            Kind::Uninitialized,
            format!("{name} leaves an address undefined"),
        ));
    } else if got.iter().all(Option::is_none) {
        return Verdict::Inconclusive(format!("{name} left every chain unevaluated"));
    }
    let answers = valid.iter().zip(expected).zip(got);
    let mut wrong = answers.filter_map(|((chain, expected), got)| {
        Some((chain, expected, got.filter(|&got| got != expected)?))
    });
    wrong
        .next()
        .map_or(Verdict::Agree(agreement), |(chain, expected, got)| {
            let finding = wrong_address(name, addressing, chain, expected, got);
            blame(finding.detail(format!(
                "{} of {} chains differ",
                1 + wrong.count(),
                valid.len()
            )))
        })
}

fn wrong_address(
    name: &str,
    addressing: Addressing,
    chain: &Chain,
    expected: u64,
    got: u64,
) -> Finding {
    let Addressing {
        rule,
        pointer_bits,
        index_bits,
    } = addressing;
    let exact = chain.exact_offset().expect("the chain has an address");
    let mut finding = Finding::new(Kind::WrongValue, format!("{name} gives address {got:#x}, not {expected:#x}"))
        .detail(chain.to_string())
        .detail(format!("the exact offset is {exact}; judged by the {rule} rule, with {pointer_bits}-bit pointers and {index_bits}-bit indices"));
    for rule in [Rule::Llvm, Rule::FirstIndex] {
        if chain.address(Addressing { rule, ..addressing }) == Ok(got) {
            finding = finding.detail(format!("the {rule} rule would give that address"));
        }
    }
    if (got ^ expected).trailing_zeros() >= index_bits {
        let symptom = "only bits above the index width differ";
        finding = finding.detail(symptom).told_apart_by(symptom);
    }
    finding
}
