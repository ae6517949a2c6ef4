//! Logic, shifts and bit fields, one bit at a time.

use super::form::{Expect, Form};
use super::integer::{INTEGERS, form};
use super::operands::Ty::{self, *};

fn bit(value: i128, index: i128) -> bool {
    value >> index.min(127) & 1 == 1
}

fn from_bits(ty: Ty, each: impl Fn(i128) -> bool) -> i128 {
    (0..ty.bits().into())
        .map(|index| i128::from(each(index)) << index)
        .sum()
}

fn logic(forms: &mut Vec<Form>) {
    for ty in [Pred, B(16), B(32), B(64)] {
        forms.push(form(&format!("and.{ty}"), ty, &[ty; 2], |[a, b, ..]| a & b));
        forms.push(form(&format!("or.{ty}"), ty, &[ty; 2], |[a, b, ..]| a | b));
        forms.push(form(&format!("xor.{ty}"), ty, &[ty; 2], |[a, b, ..]| a ^ b));
        forms.push(form(&format!("not.{ty}"), ty, &[ty], |[a, ..]| !a));
        if ty != Pred {
            forms.push(form(&format!("cnot.{ty}"), ty, &[ty], |[a, ..]| {
                (a == 0).into()
            }));
            forms.push(form(
                &format!("shl.{ty}"),
                ty,
                &[ty, Amount],
                move |[a, by, ..]| from_bits(ty, |at| at >= by && bit(a, at - by)),
            ));
        }
    }
    for ty in INTEGERS {
        forms.push(form(
            &format!("shr.{ty}"),
            ty,
            &[ty, Amount],
            move |[a, by, ..]| from_bits(ty, |at| bit(a, at + by)),
        ));
    }
    for table in [0x1a, 0x80, 0xe8, 0x96, 0xca] {
        forms.push(Form::snippet(
            &format!("lop3.b32 {table}"),
            &format!("lop3.b32 d0, s0, s1, s2, {table};"),
            &[B(32)],
            &[B(32); 3],
            move |row| {
                let index = |at| {
                    row.iter().fold(0, |index, &bits| {
                        2 * index + i128::from(bit(bits.into(), at))
                    })
                };
                vec![Expect::Bits(
                    from_bits(B(32), |at| bit(table, index(at))) as u64
                )]
            },
        ));
    }
    for mode in ["clamp", "wrap"] {
        let limit = move |amount: i128| {
            if mode == "clamp" {
                amount.min(32)
            } else {
                amount & 31
            }
        };
        let (word, inputs) = (B(32), [B(32), B(32), Amount]);
        forms.push(form(
            &format!("shf.l.{mode}.b32"),
            word,
            &inputs,
            move |[a, b, by, _]| b << limit(by) | a >> (32 - limit(by)),
        ));
        forms.push(form(
            &format!("shf.r.{mode}.b32"),
            word,
            &inputs,
            move |[a, b, by, _]| b << (32 - limit(by)) | a >> limit(by),
        ));
        forms.push(form(
            &format!("bmsk.{mode}.b32"),
            word,
            &[Amount; 2],
            move |[start, len, ..]| {
                from_bits(word, |at| {
                    (limit(start)..limit(start) + limit(len)).contains(&at)
                })
            },
        ));
        for ty in [U(32), S(32)] {
            forms.push(form(
                &format!("szext.{mode}.{ty}"),
                ty,
                &[ty, Amount],
                move |[a, len, ..]| {
                    from_bits(ty, |at| {
                        if at < limit(len) {
                            bit(a, at)
                        } else {
                            ty == S(32) && limit(len) > 0 && bit(a, limit(len) - 1)
                        }
                    })
                },
            ));
        }
    }
}

fn fields(forms: &mut Vec<Form>) {
    for width in [32, 64] {
        let (ty, top) = (B(width), i128::from(width) - 1);
        // The ISA restricts a field's start and length to 0..=255.
        let in_range = |row: &mut [u64], _| {
            row.iter_mut()
                .rev()
                .take(2)
                .for_each(|amount| *amount &= 255)
        };
        forms.push(form(&format!("popc.{ty}"), U(32), &[ty], move |[a, ..]| {
            (0..=top).filter(|&at| bit(a, at)).count() as i128
        }));
        forms.push(form(&format!("clz.{ty}"), U(32), &[ty], move |[a, ..]| {
            (0..=top).rev().take_while(|&at| !bit(a, at)).count() as i128
        }));
        forms.push(form(&format!("brev.{ty}"), ty, &[ty], move |[a, ..]| {
            from_bits(ty, |at| bit(a, top - at))
        }));
        forms.push(
            form(
                &format!("bfi.{ty}"),
                ty,
                &[ty, ty, Amount, Amount],
                move |[a, b, start, len]| {
                    from_bits(ty, |at| {
                        if (start..start + len).contains(&at) {
                            bit(a, at - start)
                        } else {
                            bit(b, at)
                        }
                    })
                },
            )
            .adjusting(in_range),
        );
        for ty in [U(width), S(width)] {
            forms.push(
                form(
                    &format!("bfe.{ty}"),
                    ty,
                    &[ty, Amount, Amount],
                    move |[a, start, len, _]| {
                        let sign = ty == S(width) && len > 0 && bit(a, (start + len - 1).min(top));
                        from_bits(ty, |at| {
                            if at < len && start + at <= top {
                                bit(a, start + at)
                            } else {
                                sign
                            }
                        })
                    },
                )
                .adjusting(in_range),
            );
            let highest = move |a: i128| (0..=top).rev().find(|&at| bit(a, at) != (a < 0));
            forms.push(form(
                &format!("bfind.{ty}"),
                U(32),
                &[ty],
                move |[a, ..]| highest(a).unwrap_or(-1),
            ));
            forms.push(form(
                &format!("bfind.shiftamt.{ty}"),
                U(32),
                &[ty],
                move |[a, ..]| highest(a).map_or(-1, |at| top - at),
            ));
        }
    }
    forms.push(
        form(
            "fns.b32",
            B(32),
            &[B(32), Amount, S(32)],
            |[mask, base, offset, _]| {
                let (mut at, mut left) = (base, offset.abs().max(1));
                while (0..32).contains(&at) && (offset != 0 || bit(mask, at)) {
                    left -= i128::from(bit(mask, at));
                    if left == 0 {
                        return at;
                    }
                    at += offset.signum();
                }
                -1
            },
        )
        .adjusting(|row, index| {
            (row[1], row[2]) = (
                row[1] % 32,
                (index as u64 % 13).wrapping_sub(6) & 0xffff_ffff,
            )
        }),
    );
    let byte = |a: i128, b: i128, index: i128| (b << 32 | a) >> (8 * index) & 255;
    forms.push(form("prmt.b32", B(32), &[B(32); 3], move |[a, b, c, _]| {
        from_bits(B(32), |at| {
            bit(
                byte(a, b, c >> (at / 8 * 4) & 7),
                if bit(c, at / 8 * 4 + 3) { 7 } else { at % 8 },
            )
        })
    }));
    let modes: [(_, fn(i128, i128) -> i128); 6] = [
        ("f4e", |c, at| c + at),
        ("b4e", |c, at| (c - at) & 7),
        ("rc8", |c, _| c),
        ("ecl", |c, at| c.max(at)),
        ("ecr", |c, at| c.min(at)),
        ("rc16", |c, at| c % 2 * 2 + at % 2),
    ];
    for (mode, source) in modes {
        let permute = move |[a, b, c, _]: [i128; 4]| {
            (0..4)
                .map(|at| byte(a, b, source(c & 3, at)) << (8 * at))
                .sum()
        };
        forms.push(form(
            &format!("prmt.b32.{mode}"),
            B(32),
            &[B(32); 3],
            permute,
        ));
    }
}

pub fn forms() -> Vec<Form> {
    let mut forms = Vec::new();
    logic(&mut forms);
    fields(&mut forms);
    forms
}
