//! Integer arithmetic on unbounded integers.

use super::form::{Expect, Form};
use super::operands::Ty::{self, *};

pub const INTEGERS: [Ty; 6] = [U(16), S(16), U(32), S(32), U(64), S(64)];

/// A form whose reference takes and gives integers.
pub fn form(
    opcode: &str,
    output: Ty,
    inputs: &[Ty],
    reference: impl Fn([i128; 4]) -> i128 + 'static,
) -> Form {
    let types = inputs.to_vec();
    Form::new(opcode, output, inputs, move |row| {
        Expect::Bits(reference(std::array::from_fn(|at| {
            types.get(at).map_or(0, |ty| ty.integer(row[at]))
        })) as u64)
    })
}

fn arithmetic(forms: &mut Vec<Form>) {
    for ty in INTEGERS {
        let width = ty.bits();
        let mut add = |name: &str, arity, reference: fn([i128; 4], u32) -> i128| {
            let form = form(
                &format!("{name}.{ty}"),
                ty,
                &vec![ty; arity],
                move |operands| reference(operands, width),
            );
            let divides = matches!(name, "div" | "rem");
            forms.push(form.adjusting(|row, _| {
                if divides && row[1] == 0 {
                    row[1] = 7
                }
            }));
        };
        add("add", 2, |[a, b, ..], _| a + b);
        add("sub", 2, |[a, b, ..], _| a - b);
        add("mul.lo", 2, |[a, b, ..], _| a.wrapping_mul(b));
        add("mul.hi", 2, |[a, b, ..], width| a.wrapping_mul(b) >> width);
        add("mad.lo", 3, |[a, b, c, _], _| {
            a.wrapping_mul(b).wrapping_add(c)
        });
        add("mad.hi", 3, |[a, b, c, _], width| {
            (a.wrapping_mul(b) >> width) + c
        });
        add("div", 2, |[a, b, ..], _| a / b);
        add("rem", 2, |[a, b, ..], _| a % b);
        add("min", 2, |[a, b, ..], _| a.min(b));
        add("max", 2, |[a, b, ..], _| a.max(b));
        add("sad", 3, |[a, b, c, _], _| {
            c + if a < b { b - a } else { a - b }
        });
        if ty == S(width) {
            add("abs", 1, |[a, ..], _| a.abs());
            add("neg", 1, |[a, ..], _| -a);
        }
        if width < 64 {
            let wide = if ty == S(width) {
                S(2 * width)
            } else {
                U(2 * width)
            };
            forms.push(form(
                &format!("mul.wide.{ty}"),
                wide,
                &[ty; 2],
                |[a, b, ..]| a * b,
            ));
            forms.push(form(
                &format!("mad.wide.{ty}"),
                wide,
                &[ty, ty, wide],
                |[a, b, c, _]| a * b + c,
            ));
        }
        let relations: [(_, fn(&i128, &i128) -> bool); 6] = [
            ("eq", i128::eq),
            ("ne", i128::ne),
            ("lt", i128::lt),
            ("le", i128::le),
            ("gt", i128::gt),
            ("ge", i128::ge),
        ];
        for (name, holds) in relations {
            forms.push(form(
                &format!("setp.{name}.{ty}"),
                Pred,
                &[ty; 2],
                move |[a, b, ..]| holds(&a, &b).into(),
            ));
        }
        forms.push(form(
            &format!("selp.{ty}"),
            ty,
            &[ty, ty, Pred],
            |[a, b, p, _]| if p == 1 { a } else { b },
        ));
        forms.push(form(
            &format!("slct.{ty}.s32"),
            ty,
            &[ty, ty, S(32)],
            |[a, b, c, _]| if c >= 0 { a } else { b },
        ));
    }
    let saturate = |value| S(32).clamp(value).into();
    forms.push(form(
        "add.sat.s32",
        S(32),
        &[S(32); 2],
        move |[a, b, ..]| saturate(a + b),
    ));
    forms.push(form(
        "sub.sat.s32",
        S(32),
        &[S(32); 2],
        move |[a, b, ..]| saturate(a - b),
    ));
    forms.push(form(
        "mad.hi.sat.s32",
        S(32),
        &[S(32); 3],
        move |[a, b, c, _]| saturate(((a * b) >> 32) + c),
    ));
    forms.push(form("max.relu.s32", S(32), &[S(32); 2], |[a, b, ..]| {
        a.max(b).max(0)
    }));
    forms.push(form(
        "set.hs.or.u32.u64",
        U(32),
        &[U(64), U(64), Pred],
        |[a, b, p, _]| -(i128::from(a >= b) | p),
    ));
    forms.push(Form::snippet(
        "setp with two results",
        "setp.lo.and.u32 d0|d1, s0, s1, !s2;",
        &[Pred; 2],
        &[U(32), U(32), Pred],
        |row| {
            [row[0] < row[1], row[0] >= row[1]]
                .map(|holds| Expect::Bits((holds && row[2] == 0).into()))
                .into()
        },
    ));
}

fn parts(forms: &mut Vec<Form>) {
    for make in [U as fn(u32) -> Ty, S] {
        let (ty, part) = (make(32), move |value: i128, width: u32, index: u32| {
            make(width).integer((value >> (width * index)) as u64)
        });
        for (half, shift) in [("lo", 0), ("hi", 16)] {
            let product = move |a, b| (part(a, 24, 0) * part(b, 24, 0)) >> shift;
            forms.push(form(
                &format!("mul24.{half}.{ty}"),
                ty,
                &[ty; 2],
                move |[a, b, ..]| product(a, b),
            ));
            forms.push(form(
                &format!("mad24.{half}.{ty}"),
                ty,
                &[ty; 3],
                move |[a, b, c, _]| product(a, b) + c,
            ));
        }
        for (name, combine) in [
            ("add", (|a, b| a + b) as fn(i128, i128) -> i128),
            ("min", i128::min),
            ("max", i128::max),
        ] {
            let half = move |a, b, index| {
                (combine(part(a, 16, index), part(b, 16, index)) & 0xffff) << (16 * index)
            };
            forms.push(form(
                &format!("{name}.{}x2", make(16)),
                ty,
                &[ty; 2],
                move |[a, b, ..]| half(a, b, 0) | half(a, b, 1),
            ));
        }
        for other in [U as fn(u32) -> Ty, S] {
            let byte =
                move |value: i128, index: u32| other(8).integer((value >> (8 * index)) as u64);
            for (name, width, first) in [("dp4a", 8, 0), ("dp2a.lo", 16, 0), ("dp2a.hi", 16, 2)] {
                forms.push(form(
                    &format!("{name}.{ty}.{}", other(32)),
                    ty,
                    &[ty; 3],
                    move |[a, b, c, _]| {
                        c + (0..32 / width)
                            .map(|at| part(a, width, at) * byte(b, first + at))
                            .sum::<i128>()
                    },
                ));
            }
        }
    }
    let difference =
        |a: i128, b: i128, index: i128| ((a >> (8 * index) & 255) - (b >> (8 * index) & 255)).abs();
    forms.push(form(
        "vabsdiff4.u32.u32.u32",
        U(32),
        &[U(32); 3],
        move |[a, b, ..]| (0..4).map(|at| difference(a, b, at) << (8 * at)).sum(),
    ));
    forms.push(form(
        "vabsdiff2.u32.u32.u32.add",
        U(32),
        &[U(32); 3],
        |[a, b, c, _]| c + (a % 65536 - b % 65536).abs() + (a / 65536 - b / 65536).abs(),
    ));
    forms.push(form(
        "vabsdiff4.u32.u32.u32.add",
        U(32),
        &[U(32); 3],
        move |[a, b, c, _]| c + (0..4).map(|at| difference(a, b, at)).sum::<i128>(),
    ));
}

/// Two words, and the carry out of them.
fn carries(forms: &mut Vec<Form>) {
    for ty in [U(32), S(32), U(64)] {
        let (width, word) = (ty.bits(), move |value: i128| value & i128::from(ty.mask()));
        for (name, sign) in [("add", 1), ("sub", -1)] {
            let body = format!(
                "{name}.cc.{ty} d0, s0, s1; {name}c.cc.{ty} d1, s2, s3; {name}c.{ty} d2, 0, 0;"
            );
            forms.push(Form::snippet(
                &format!("{name}.cc.{ty}"),
                &body,
                &[ty; 3],
                &[ty; 4],
                move |row| {
                    let low = i128::from(row[0]) + sign * i128::from(row[1]);
                    let high = i128::from(row[2]) + sign * i128::from(row[3]) + (low >> width);
                    [low, high, high >> width]
                        .map(|value| Expect::Bits(value as u64))
                        .into()
                },
            ));
        }
        let body = format!(
            "mad.lo.cc.{ty} d0, s0, s1, s2; madc.hi.cc.{ty} d1, s0, s1, s3; addc.{ty} d2, 0, 0;"
        );
        forms.push(Form::snippet(
            &format!("mad.cc.{ty}"),
            &body,
            &[ty; 3],
            &[ty; 4],
            move |row| {
                let product = ty.integer(row[0]).wrapping_mul(ty.integer(row[1]));
                let low = word(product) + i128::from(row[2]);
                let high = word(product >> width) + i128::from(row[3]) + (low >> width);
                [low, high, high >> width]
                    .map(|value| Expect::Bits(value as u64))
                    .into()
            },
        ));
    }
    // The ISA does not say how the two mix; this is what `ptxas` makes of them.
    let mixed =
        "sub.cc.u32 d0, s0, s1; addc.u32 d0, 0, 0; add.cc.u32 d1, s0, s1; subc.u32 d1, 0, 0;";
    forms.push(Form::snippet(
        "a borrow as a carry",
        mixed,
        &[U(32); 2],
        &[U(32); 2],
        |row| {
            vec![
                Expect::Bits((row[0] >= row[1]).into()),
                Expect::Bits(((row[0] + row[1]) >> 32).wrapping_sub(1)),
            ]
        },
    ));
}

pub fn forms() -> Vec<Form> {
    let mut forms = Vec::new();
    for family in [arithmetic, parts, carries] {
        family(&mut forms);
    }
    forms
}
