//! Tensor-core instructions, on small integers, whose sums are exact in any order.
//!
//! The reference finds the lane and the register that hold an element, which is the other way
//! round from the executor.

use super::form::{Expect, Form, Rows};
use super::operands::Random;
use super::operands::Ty::{self, *};

fn list(prefix: &str, range: std::ops::Range<usize>) -> String {
    format!(
        "{{{}}}",
        range
            .map(|at| format!("{prefix}{at}"))
            .collect::<Vec<_>>()
            .join(", ")
    )
}

fn per_register(ty: Ty) -> usize {
    (32 / ty.bits() as usize).max(1)
}

fn word(ty: Ty) -> Ty {
    B(ty.bits().max(32))
}

fn pack(ty: Ty, value: impl Fn(usize) -> f64) -> u64 {
    (0..per_register(ty))
        .map(|at| ty.of_value(value(at)) << (at as u32 * ty.bits()))
        .sum()
}

/// The `index`th element of the fragment that starts at register `first`.
fn element(row: &[u64], first: usize, ty: Ty, index: usize) -> f64 {
    ty.value(
        row[first + index / per_register(ty)] >> (index % per_register(ty) * ty.bits() as usize),
    )
}

/// Fills each register with elements of its type, from 1 to 3 in size, so that no sum is -0.
fn with_small_integers(form: Form, types: Vec<Ty>) -> Form {
    form.adjusting(|row, index| {
        let mut random = Random(index as u64);
        for (register, &ty) in row.iter_mut().zip(&types) {
            let bits = random.next();
            *register = pack(ty, |at| {
                [1.0, -1.0, 2.0, -2.0, 3.0, -3.0][(bits >> (8 * at)) as usize % 6]
            });
        }
    })
}

fn mma([m, n, k]: [usize; 3], sums: Ty, factors: Ty) -> Form {
    let name = if factors == F32 {
        "tf32".into()
    } else {
        factors.to_string()
    };
    let opcode = format!("mma.sync.aligned.m{m}n{n}k{k}.row.col.{sums}.{name}.{name}.{sums}");
    let run = per_register(factors);
    let (a, b, c) = (
        m * k / 32 / run,
        k * n / 32 / run,
        m * n / 32 / per_register(sums),
    );
    let body = format!(
        "{opcode} {}, {}, {}, {};",
        list("d", 0..c),
        list("s", 0..a),
        list("s", a..a + b),
        list("s", a + b..a + b + c)
    );
    let types = [vec![factors; a + b], vec![sums; c]].concat();
    let inputs: Vec<_> = types.iter().map(|&ty| word(ty)).collect();
    let form = Form::collective(
        &opcode,
        &body,
        &vec![word(sums); c],
        &inputs,
        move |rows: Rows, lane| {
            let factor = |first, lines: usize, line: usize, at: usize| {
                let register = at / (4 * run) * (lines / 8) + line / 8;
                element(
                    &rows[line % 8 * 4 + at / run % 4],
                    first,
                    factors,
                    register * run + at % run,
                )
            };
            let sum = |index: usize| {
                let (row, column) = (lane / 4 + index / 2 * 8, lane % 4 * 2 + index % 2);
                (0..k).fold(element(&rows[lane], a + b, sums, index), |sum, at| {
                    sum + factor(0, m, row, at) * factor(a, n, column, at)
                })
            };
            (0..c)
                .map(|register| {
                    Expect::Bits(pack(sums, |at| sum(register * per_register(sums) + at)))
                })
                .collect()
        },
    );
    with_small_integers(form, types)
}

/// Volta's shape, which makes four products at once.
fn mma_in_quads(layouts: &str, sums: Ty) -> Form {
    let (opcode, c) = (
        format!("mma.sync.aligned.m8n8k4.{layouts}.{sums}.f16.f16.{sums}"),
        8 / per_register(sums),
    );
    let body = format!(
        "{opcode} {}, {{s0, s1}}, {{s2, s3}}, {};",
        list("d", 0..c),
        list("s", 4..4 + c)
    );
    let (a_by_rows, b_by_rows) = (layouts.starts_with("row"), layouts.ends_with("row"));
    let form = Form::collective(
        &opcode,
        &body,
        &vec![B(32); c],
        &vec![B(32); 4 + c],
        move |rows, lane| {
            // A line of eight is split between two quads, 16 lanes apart.
            let factor = |first, along_k: bool, line: usize, k: usize| {
                let (in_quad, index) = if along_k {
                    (line % 4, k)
                } else {
                    (k, line % 4)
                };
                element(
                    &rows[line / 4 * 16 + (lane & 12) + in_quad],
                    first,
                    F16,
                    index,
                )
            };
            let sum = |index: usize| {
                let (row, column) = match sums {
                    F16 => (lane % 4, index),
                    _ => (
                        lane % 2 + index / 2 % 2 * 2,
                        index / 4 * 4 + (lane & 2) + index % 2,
                    ),
                };
                let product = |k| {
                    factor(0, a_by_rows, lane / 16 * 4 + row, k) * factor(2, !b_by_rows, column, k)
                };
                (0..4).fold(element(&rows[lane], 4, sums, index), |sum, k| {
                    sum + product(k)
                })
            };
            (0..c)
                .map(|register| {
                    Expect::Bits(pack(sums, |at| sum(register * per_register(sums) + at)))
                })
                .collect()
        },
    );
    with_small_integers(form, [vec![F16; 4], vec![sums; c]].concat())
}

/// Multiplies matrices in shared memory. A lane's operands are its share of each in turn, and
/// its results are its share of the product.
fn wmma([m, n, k]: [usize; 3], sums: Ty, factors: Ty, layout: &'static str) -> Form {
    let name = if factors == F32 {
        "tf32".into()
    } else {
        factors.to_string()
    };
    let matrices = [
        ("a", m * k, factors, name.clone()),
        ("b", k * n, factors, name.clone()),
        ("c", m * n, sums, sums.to_string()),
    ];
    let (shape, width) = (format!("{layout}.m{m}n{n}k{k}"), word(sums).bits());
    let mut body = format!(
        ".shared .align 32 .b8 cells[3072]; .reg .b64 own; .reg .b{width} a<8>, b<8>, c<8>;"
    );
    let (mut types, mut firsts, mut fragments) = (Vec::new(), Vec::new(), Vec::new());
    for (index, (role, elements, ty, name)) in matrices.into_iter().enumerate() {
        let share = elements / 32 / per_register(ty);
        body += &format!(
            "mov.u64 own, cells; mad.wide.u32 own, lane, {}, own;",
            share as u32 * width / 8
        );
        for at in 0..share {
            body += &format!(
                "st.shared.b{width} [own+{}], s{};",
                1024 * index + at * width as usize / 8,
                types.len() + at
            );
        }
        let fragment = list(role, 0..if ty == F16 && role != "c" { 8 } else { share });
        body += &format!(
            "bar.warp.sync -1; wmma.load.{role}.sync.aligned.{shape}.shared.{name} {fragment}, [cells+{}];",
            1024 * index
        );
        firsts.push((types.len(), elements / 32));
        types.extend(vec![ty; share]);
        fragments.push(fragment);
    }
    let signature = if factors == F16 {
        format!("{sums}.{sums}")
    } else {
        format!("{sums}.{name}.{name}.{sums}")
    };
    let (opcode, c) = (
        format!("wmma.mma.sync.aligned.{layout}.{shape}.{signature}"),
        types.len() - firsts[2].0,
    );
    body += &format!("{opcode} {}, {};", fragments[2], fragments.join(", "));
    body += &format!(
        "wmma.store.d.sync.aligned.{shape}.shared.{sums} [cells+2048], {}; bar.warp.sync -1;",
        fragments[2]
    );
    body.extend((0..c).map(|at| {
        format!(
            "ld.shared.b{width} d{at}, [own+{}];",
            2048 + at * width as usize / 8
        )
    }));
    let form = Form::collective(
        &opcode,
        &body,
        &vec![word(sums); c],
        &vec![word(sums); types.len()],
        move |rows: Rows, lane| {
            let at =
                |matrix: usize, ty, (height, width): (usize, usize), row: usize, column: usize| {
                    let (index, (first, share)) = (
                        if layout == "row" {
                            row * width + column
                        } else {
                            column * height + row
                        },
                        firsts[matrix],
                    );
                    element(&rows[index / share], first, ty, index % share)
                };
            let sum = |index: usize| {
                let (row, column) = if layout == "row" {
                    (index / n, index % n)
                } else {
                    (index % m, index / m)
                };
                (0..k).fold(at(2, sums, (m, n), row, column), |sum, i| {
                    sum + at(0, factors, (m, k), row, i) * at(1, factors, (k, n), i, column)
                })
            };
            (0..c)
                .map(|register| {
                    Expect::Bits(pack(sums, |at| {
                        sum((lane * c + register) * per_register(sums) + at)
                    }))
                })
                .collect()
        },
    );
    with_small_integers(form, types)
}

fn tiles(forms: &mut Vec<Form>) {
    let own_row = ".shared .align 16 .b8 cells[512]; .reg .b32 own; mov.u32 own, cells; mad.lo.u32 own, lane, 16, own;";
    let half = |row: &[u64], index: usize| row[index / 2] >> (index % 2 * 16) & 0xffff;
    let both = |half: &dyn Fn(usize) -> u64| Expect::Bits(half(1) << 16 | half(0));
    for (count, trans) in [1, 2, 4]
        .into_iter()
        .flat_map(|count| [(count, ""), (count, ".trans")])
    {
        let turn = move |row: usize, column: usize| {
            if trans.is_empty() {
                (row, column)
            } else {
                (column, row)
            }
        };
        let suffix = format!("sync.aligned.m8n8.x{count}{trans}.shared.b16");
        let fill =
            format!("{own_row} st.shared.v4.b32 [own], {{s0, s1, s2, s3}}; bar.warp.sync -1;");
        let body = format!("{fill} ldmatrix.{suffix} {}, [own];", list("d", 0..count));
        forms.push(Form::collective(
            &format!("ldmatrix.{suffix}"),
            &body,
            &vec![B(32); count],
            &[B(32); 4],
            move |rows, lane| {
                let place = |at| turn(lane / 4, lane % 4 * 2 + at);
                (0..count)
                    .map(|tile| both(&|at| half(&rows[8 * tile + place(at).0], place(at).1)))
                    .collect()
            },
        ));
        let body = format!(
            "{fill} stmatrix.{suffix} [own], {}; bar.warp.sync -1; ld.shared.v4.b32 {{d0, d1, d2, d3}}, [own];",
            list("s", 0..count)
        );
        forms.push(Form::collective(
            &format!("stmatrix.{suffix}"),
            &body,
            &[B(32); 4],
            &[B(32); 4],
            move |rows, lane| {
                let stored = |(row, column): (usize, usize)| {
                    half(&rows[4 * row + column / 2], lane / 8 * 2 + column % 2)
                };
                let word = |at| {
                    if lane / 8 < count {
                        both(&|half| stored(turn(lane % 8, 2 * at + half)))
                    } else {
                        Expect::Bits(rows[lane][at])
                    }
                };
                (0..4).map(word).collect()
            },
        ));
    }
    let opcode = "movmatrix.sync.aligned.m8n8.trans.b16";
    forms.push(Form::collective(
        opcode,
        &format!("{opcode} d0, s0;"),
        &[B(32)],
        &[B(32)],
        move |rows, lane| {
            vec![both(&|at| {
                half(&rows[(lane % 4 * 2 + at) * 4 + lane / 8], lane / 4 % 2)
            })]
        },
    ));
}

pub fn forms() -> Vec<Form> {
    let mut forms = Vec::new();
    for (sums, factors) in [(F16, F16), (F32, F16), (F32, Bf16)] {
        forms.extend([[16, 8, 8], [16, 8, 16]].map(|shape| mma(shape, sums, factors)));
    }
    forms.extend([[16, 8, 4], [16, 8, 8]].map(|shape| mma(shape, F32, F32)));
    forms.extend([[8, 8, 4], [16, 8, 4], [16, 8, 8]].map(|shape| mma(shape, F64, F64)));
    for factors in [S(8), U(8)] {
        forms
            .extend([[8, 8, 16], [16, 8, 16], [16, 8, 32]].map(|shape| mma(shape, S(32), factors)));
    }
    for layouts in ["row.col", "row.row", "col.col", "col.row"] {
        forms.extend([F16, F32].map(|sums| mma_in_quads(layouts, sums)));
    }
    for layout in ["row", "col"] {
        for (sums, factors) in [(F16, F16), (F32, F16), (F32, Bf16), (S(32), S(8))] {
            forms.extend(
                [[16, 16, 16], [32, 8, 16], [8, 32, 16]]
                    .map(|shape| wmma(shape, sums, factors, layout)),
            );
        }
        forms.extend([
            wmma([16, 16, 8], F32, F32, layout),
            wmma([8, 8, 4], F64, F64, layout),
        ]);
    }
    tiles(&mut forms);
    forms
}
