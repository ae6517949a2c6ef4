//! The collective oracle against the definitions in the MPI standard, and its text form.

use stridefuzz_oracles::collective::{Answer, Block, Collective, Memory, Reduction, Side};
use stridefuzz_oracles::{Case, DType, ParseError};

fn parse(ranks: &str, element: &str, call: &str) -> Result<Collective, ParseError> {
    match format!("stridefuzz 1 collective\nranks({ranks})\nelement({element})\n{call}").parse()? {
        Case::Collective(call) => Ok(call),
        other => panic!("not a collective case: {other}"),
    }
}

/// Each rank's receive buffer, where that started as zeros and element `i` of the buffer with rank
/// `r`'s input held `10 * (r + 1) + i`.
fn received(ranks: &str, call: &str) -> Vec<Vec<u8>> {
    let call = parse(ranks, "u8, extent=4294967296", call).unwrap();
    let one = |start| Block { start, count: 1 };
    let indices = |block: &Block| block.start..block.end();
    let mut before = call.before();
    for (rank, memory) in before.iter_mut().enumerate() {
        let role = call.role(rank);
        memory.receive.bytes.fill(0);
        for index in role.inputs.iter().flat_map(indices) {
            memory[role.source].store(call.element, one(index), &[(10 * (rank + 1) + index) as u8]);
        }
    }
    let elements = |(rank, memory): (usize, &Memory)| {
        let used: Vec<_> = call
            .role(rank)
            .blocks(Side::Receive)
            .flat_map(indices)
            .collect();
        let element = |index| {
            if used.contains(&index) {
                memory.receive.load(call.element, one(index))[0]
            } else {
                0
            }
        };
        (0..used.iter().max().map_or(0, |last| last + 1))
            .map(element)
            .collect()
    };
    call.after(&before)
        .iter()
        .enumerate()
        .map(elements)
        .collect()
}

#[test]
fn each_operation_delivers_what_the_standard_says() {
    let table: [(&str, &str, &[&[u8]]); 21] = [
        ("3", "bcast(2, root=1)", &[&[20, 21], &[20, 21], &[20, 21]]),
        ("[2, 1]", "bcast(1, root=1)", &[&[], &[20], &[20]]),
        ("2", "gather(2, root=1)", &[&[], &[10, 11, 20, 21]]),
        ("2", "gather(1, root=1, in_place=true)", &[&[], &[10, 21]]),
        (
            "[1, 2]",
            "gatherv([1, 2], displacements=[3, 0])",
            &[&[30, 31, 0, 20], &[], &[]],
        ),
        ("2", "scatter(1, root=1, in_place=true)", &[&[20], &[]]),
        (
            "3",
            "scatterv([1, 0, 2], displacements=[3, 0, 0])",
            &[&[13], &[], &[10, 11]],
        ),
        (
            "[2, 1]",
            "allgather([1, 2])",
            &[&[30, 31], &[30, 31], &[10, 20]],
        ),
        (
            "2",
            "allgatherv([1, 1], in_place=true, displacements=[2, 0])",
            &[&[20, 0, 12], &[20, 0, 12]],
        ),
        ("2", "alltoall(1)", &[&[10, 20], &[11, 21]]),
        (
            "[1, 2]",
            "alltoall([2, 1])",
            &[&[20, 30], &[10, 11], &[12, 13]],
        ),
        ("2", "alltoallv([[0, 2], [1, 1]])", &[&[20], &[10, 11, 21]]),
        (
            "[1, 2]",
            "alltoallv([[1, 2], [0], [1]])",
            &[&[30], &[10], &[11, 12]],
        ),
        (
            "2",
            "alltoallv([[1, 2], [2, 0]], in_place=true)",
            &[&[10, 20, 21], &[11, 12]],
        ),
        ("3", "reduce(2, root=2, op=max)", &[&[], &[], &[30, 31]]),
        ("[2, 1]", "allreduce(1)", &[&[30], &[30], &[30]]),
        ("[1, 2]", "allreduce(1)", &[&[50], &[10], &[10]]),
        ("3", "scan(1, in_place=true)", &[&[10], &[30], &[60]]),
        ("2", "reduce_scatter([2, 1])", &[&[30, 32], &[34]]),
        (
            "[2, 1]",
            "reduce_scatter([1, 1, 2])",
            &[&[30], &[31], &[30, 32]],
        ),
        (
            "[1, 2]",
            "reduce_scatter_block([2, 1])",
            &[&[50, 52], &[10], &[11]],
        ),
    ];
    for (ranks, call, expected) in table {
        assert_eq!(received(ranks, call), expected, "{call} on {ranks}");
    }
}

#[test]
fn a_result_past_2_32_comes_from_the_same_place_in_each_input() {
    let call = parse("2", "u8", "reduce_scatter([4294967296, 2], op=max)").unwrap();
    assert!(call.is_large());
    // The margin is 64 numbers, so this is the second element of rank 1.
    let input = |rank| {
        call.formula(rank, Side::Send)
            .element(DType::U8, (1 << 32) + 65)
    };
    let answer = call.answers(1, Side::Receive);
    assert_eq!(answer(65), Answer::Result(input(0).max(input(1))));
    assert_eq!(
        answer(66),
        Answer::Kept(call.formula(1, Side::Receive).element(DType::U8, 66))
    );
}

#[test]
fn compose_associates_and_does_not_commute() {
    let compose = |left, right| Reduction::Compose.apply(DType::U8, left, right);
    // 3 * (5 * x + 2) + 1 is 15 * x + 7, and 5 * (3 * x + 1) + 4 is 15 * x + 9.
    assert_eq!((compose(0x31, 0x52), compose(0x54, 0x31)), (0xf7, 0xf9));
    assert_ne!(compose(0x31, 0x54), compose(0x54, 0x31));
    for (a, b, c) in (0..1 << 24)
        .step_by(997)
        .map(|n| (n >> 16, n >> 8 & 255, n & 255))
    {
        assert_eq!(compose(compose(a, b), c), compose(a, compose(b, c)));
    }
}

#[test]
fn an_erroneous_or_oversized_call_is_refused_with_its_cause() {
    for (ranks, element, call, cause) in [
        ("17", "u8", "bcast(1)", "limited to 16"),
        ("[2, 0]", "u8", "bcast(1)", "a group needs a rank"),
        ("[1, 1, 1]", "u8", "bcast(1)", "one group or two"),
        ("2", "u8", "bcast(1, root=2)", "the root is none"),
        ("2", "u8", "barrier(1)", "no collective named `barrier`"),
        ("2", "u8", "gatherv([1])", "each peer of the root: 2, not 1"),
        (
            "2",
            "u8",
            "gatherv([2, 2], displacements=[0, 1])",
            "overlap",
        ),
        (
            "2",
            "u8",
            "gatherv([2, 2], displacements=[0])",
            "2 displacements, not 1",
        ),
        (
            "2",
            "u8",
            "alltoallv([[0, 1], [2, 0]], in_place=true)",
            "the same count",
        ),
        (
            "[2, 1]",
            "u8",
            "reduce_scatter([1, 1, 1])",
            "the same number",
        ),
        ("[1, 1]", "u8", "scan(1)", "needs an intracommunicator"),
        ("2", "f32", "scan(1, op=compose)", "needs integers"),
        ("2", "i32, extent=6", "bcast(1)", "a multiple"),
        (
            "2",
            "i32, lanes=2, extent=4",
            "bcast(1)",
            "from the element's size",
        ),
        ("2", "u8, extent=2", "bcast(2147483648)", "below 2^31"),
        ("2", "u8, extent=2", "bcast(2147483647)", "64 MiB"),
        ("2", "u8", "alltoall(18446744073709551615)", "2^36"),
        ("2", "f64", "allreduce(2147483648)", "80 GiB"),
        (
            "2",
            "f64",
            "gatherv([1, 0], displacements=[0, 68719476736])",
            "an empty block",
        ),
        ("2", "u8, extent=4294967296", "bcast(17)", "64 GiB"),
    ] {
        let message = parse(ranks, element, call).unwrap_err().message;
        assert!(message.contains(cause), "{call}: {message}");
    }
}
