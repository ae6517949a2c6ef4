//! Moves, loads and stores in every space, and atomics.

use rustc_apfloat::Float;

use super::form::{Expect, Form};
use super::operands::Ty::{self, *};
use super::real::{finish, flush, pack, with_float};

/// PTX that points `at` to 16 bytes of the thread's own, and the suffix that reaches them. In
/// global memory they are the thread's operands, of which there must be an even number.
fn spaces() -> Vec<(&'static str, &'static str, String)> {
    let shared =
        ".shared .align 16 .b8 cells[512]; mov.u64 at, cells; mad.wide.u32 at, lane, 16, at;";
    let local = ".local .align 16 .b8 cells[16]; mov.u64 at, cells;";
    [
        ("global", ".global", "mov.u64 at, from;".into()),
        ("shared", ".shared", shared.into()),
        ("local", ".local", local.into()),
        ("generic global", "", "cvta.global.u64 at, from;".into()),
        (
            "generic shared",
            "",
            format!("{shared} cvta.shared.u64 at, at;"),
        ),
        (
            "generic local",
            "",
            format!("{local} cvta.local.u64 at, at;"),
        ),
    ]
    .map(|(name, suffix, setup)| (name, suffix, format!(".reg .b64 at; {setup}")))
    .into()
}

fn element(row: &[u64], ty: Ty, index: u32) -> Expect {
    Expect::Bits(
        ty.integer(((u128::from(row[1]) << 64 | u128::from(row[0])) >> (index * ty.bits())) as u64)
            as u64,
    )
}

fn transfers(forms: &mut Vec<Form>) {
    for (name, space, setup) in spaces() {
        let setup = format!("{setup} st{space}.v2.b64 [at], {{s0, s1}};");
        for ty in [U(8), S(8), U(16), S(16), U(32), S(32), U(64)] {
            let (bytes, wide) = (ty.bits() / 8, B(ty.bits().max(32)));
            let body = format!(
                "{setup} ld{space}.{ty} d0, [at+{bytes}]; ld.volatile{space}.{ty} d1, [at];"
            )
            .replace("volatile.local", "local");
            forms.push(Form::snippet(
                &format!("ld.{ty} from {name}"),
                &body,
                &[wide, B(64)],
                &[B(64); 2],
                move |row| vec![element(row, ty, 1), element(row, ty, 0)],
            ));
            let body = format!("{setup} st{space}.{ty} [at], s1; ld{space}.b64 d0, [at];");
            forms.push(Form::snippet(
                &format!("st.{ty} to {name}"),
                &body,
                &[B(64)],
                &[B(64); 2],
                move |row| vec![Expect::Bits(row[0] & !ty.mask() | row[1] & ty.mask())],
            ));
            if ty == U(ty.bits()) && bytes < 8 {
                let vector = format!("{space}.v4.{ty}");
                let body = format!(
                    "{setup} ld{vector} {{d3, d2, d1, d0}}, [at]; st{vector} [at], {{d0, d1, d2, d3}}; ld{vector} {{d0, d1, d2, d3}}, [at];"
                );
                forms.push(Form::snippet(
                    &format!("v4.{ty} in {name}"),
                    &body,
                    &[wide; 4],
                    &[B(64); 2],
                    move |row| (0..4).rev().map(|index| element(row, ty, index)).collect(),
                ));
            }
        }
        if space.is_empty() {
            let body = format!(
                "{setup} isspacep.global d0, at; isspacep.shared d1, at; isspacep.local d2, at;"
            );
            forms.push(Form::snippet(
                &format!("isspacep of {name}"),
                &body,
                &[Pred; 3],
                &[B(64); 2],
                move |_| {
                    ["global", "shared", "local"]
                        .map(|space| Expect::Bits(name.ends_with(space).into()))
                        .into()
                },
            ));
        }
    }
    for (whole, count) in [(32, 2), (64, 2), (64, 4)] {
        let part = B(whole / count);
        let list = |prefix: &str| {
            (0..count)
                .map(|at| format!("{prefix}{at}"))
                .collect::<Vec<_>>()
                .join(", ")
        };
        let parts = vec![part; count as usize];
        let (split, join) = (
            format!("mov.b{whole} {{{}}}, s0;", list("d")),
            format!("mov.b{whole} d0, {{{}}};", list("s")),
        );
        forms.push(Form::snippet(
            &split,
            &split,
            &parts,
            &[B(whole)],
            move |row| {
                (0..count)
                    .map(|at| element(&[row[0], 0], part, at))
                    .collect()
            },
        ));
        forms.push(Form::snippet(
            &join,
            &join,
            &[B(whole)],
            &parts,
            move |row| {
                vec![Expect::Bits(
                    row.iter()
                        .rev()
                        .fold(0, |all, bits| all << part.bits() | bits),
                )]
            },
        ));
    }
    let (_, _, shared) = spaces().swap_remove(1);
    for (size, read) in [(16, 16), (16, 5), (16, 0), (8, 8), (4, 4), (4, 3)] {
        let copy = format!("cp.async.ca.shared.global [at], [from], {size}, {read};");
        let body = format!(
            "{shared} {copy} cp.async.commit_group; cp.async.wait_group 0; ld.shared.b32 d0, [at+{}]; ld.shared.b32 d1, [at];",
            size / 8 * 4
        );
        forms.push(Form::snippet(
            &copy,
            &body,
            &[B(32); 2],
            &[B(64); 2],
            move |row| {
                let kept = (u128::from(row[1]) << 64 | u128::from(row[0]))
                    & !u128::MAX.unbounded_shl(8 * read);
                [size / 8 * 32, 0]
                    .map(|shift| Expect::Bits((kept >> shift) as u64))
                    .into()
            },
        ));
    }
}

fn updated(operation: &str, ty: Ty, global: bool, row: &[u64]) -> Expect {
    let sum = |ty: Ty, shift: u32| {
        let ftz = if ty == F32 && global { ".ftz" } else { "" };
        let [a, b] = [0, 1].map(|at| row[at] >> shift & ty.mask()).map(|bits| {
            if ftz.is_empty() {
                bits
            } else {
                flush(ty, bits)
            }
        });
        finish(
            ftz,
            ty,
            with_float!(ty, F => (F::from_bits(a.into()) + F::from_bits(b.into())).value.to_bits() as u64),
        )
    };
    let [old, b] = [0, 1].map(|at| ty.integer(row[at]));
    Expect::Bits(match operation {
        _ if ty.half() != ty => return pack(sum(ty.half(), 0), sum(ty.half(), 16)),
        _ if ty.fraction_bits().is_some() => return sum(ty, 0),
        "add" => old + b,
        "and" => old & b,
        "or" => old | b,
        "xor" => old ^ b,
        "min" => old.min(b),
        "max" => old.max(b),
        "inc" if old >= b => 0,
        "inc" => old + 1,
        "dec" if (1..=b).contains(&old) => old - 1,
        "cas" if old == b => row[2].into(),
        "cas" => old,
        _ => b,
    } as u64)
}

fn atomics(forms: &mut Vec<Form>) {
    let (bits, ordered) = ([B(32), B(64)], [U(32), S(32), U(64), S(64)]);
    let operations: [(_, &[_]); 11] = [
        ("add", &[U(32), S(32), U(64), F32, F64]),
        ("add.noftz", &[F16, F16x2, Bf16, Bf16x2]),
        ("and", &bits),
        ("or", &bits),
        ("xor", &bits),
        ("exch", &bits),
        ("cas", &[B(16), B(32), B(64)]),
        ("inc", &[U(32)]),
        ("dec", &[U(32)]),
        ("min", &ordered),
        ("max", &ordered),
    ];
    for (name, space, setup) in spaces()
        .into_iter()
        .filter(|(name, ..)| !name.ends_with("local"))
    {
        for (operation, &ty) in operations
            .iter()
            .flat_map(|&(operation, types)| types.iter().map(move |ty| (operation, ty)))
        {
            let (width, values) = (ty.bits(), if operation == "cas" { "s1, s2" } else { "s1" });
            let mut add = |instruction: &str, action: String| {
                let body = format!(
                    "{setup} st{space}.b{width} [at], s0; {action}; ld{space}.b{width} d1, [at];"
                );
                forms.push(Form::snippet(
                    &format!("{instruction}.{operation}.{ty} in {name}"),
                    &body,
                    &[ty; 2],
                    &[ty; 4],
                    move |row| {
                        vec![
                            Expect::Bits(row[0]),
                            updated(operation, ty, name.ends_with("global"), row),
                        ]
                    },
                ));
            };
            add(
                "atom",
                format!("atom{space}.{operation}.{ty} d0, [at], {values}"),
            );
            if name == "global" && !matches!(operation, "exch" | "cas") {
                add(
                    "red",
                    format!(
                        "mov.b{width} d0, s0; red.release.gpu{space}.{operation}.{ty} [at], s1"
                    ),
                );
            }
        }
    }
}

pub fn forms() -> Vec<Form> {
    let mut forms = Vec::new();
    transfers(&mut forms);
    atomics(&mut forms);
    forms
}
