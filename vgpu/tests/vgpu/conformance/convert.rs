//! `cvt`, between every two types.

use rustc_apfloat::ieee::{Double, Float8E4M3FN, Float8E5M2};
use rustc_apfloat::{Float, FloatConvert, Round};

use super::form::{Expect, Form};
use super::operands::Ty::{self, *};
use super::real::{ROUNDINGS, finish, flush, narrow, pack, with_float};

const INTEGERS: [Ty; 8] = [U(8), S(8), U(16), S(16), U(32), S(32), U(64), S(64)];
const FLOATS: [Ty; 4] = [F16, Bf16, F32, F64];

fn double(value: f64) -> Double {
    Double::from_bits(value.to_bits().into())
}

fn integral(value: f64, round: Round) -> f64 {
    f64::from_bits(double(value).round_to_integral(round).value.to_bits() as u64)
}

/// `ftz` applies only to `f32`.
fn source(opcode: &str, from: Ty, bits: u64) -> f64 {
    from.value(if from == F32 && opcode.contains("ftz") {
        flush(from, bits)
    } else {
        bits
    })
}

fn between_floats(flags: &str, to: Ty, from: Ty, convert: impl Fn(f64) -> u64 + 'static) -> Form {
    let opcode = format!("cvt{flags}.{to}.{from}");
    let on_result = if to == F32 {
        opcode.clone()
    } else {
        opcode.replace(".ftz", "")
    };
    Form::new(&opcode.clone(), to, &[from], move |row| {
        finish(&on_result, to, convert(source(&opcode, from, row[0])))
    })
}

fn with_integers(forms: &mut Vec<Form>) {
    for integer in INTEGERS {
        for from in INTEGERS {
            forms.push(Form::new(
                &format!("cvt.{integer}.{from}"),
                integer,
                &[from],
                move |row| Expect::Bits(from.integer(row[0]) as u64),
            ));
            let can_overflow = [i128::MIN, i128::MAX].iter().any(|&end| {
                let end = from.integer(from.clamp(end));
                integer.integer(end as u64) != end
            });
            let saturate = move |row: &[u64]| Expect::Bits(integer.clamp(from.integer(row[0])));
            forms.extend(can_overflow.then(|| {
                Form::new(
                    &format!("cvt.sat.{integer}.{from}"),
                    integer,
                    &[from],
                    saturate,
                )
            }));
        }
        for float in FLOATS
            .into_iter()
            .filter(|&float| float != Bf16 || integer.bits() > 8)
        {
            for (mode, round) in ROUNDINGS {
                forms.push(Form::new(&format!("cvt.{mode}.{float}.{integer}"), float, &[integer], move |row| {
                    Expect::Bits(with_float!(float, F => F::from_i128_r(integer.integer(row[0]), round).value.to_bits() as u64))
                }));
                for ftz in ["", ".ftz"]
                    .into_iter()
                    .take(if float == F32 { 2 } else { 1 })
                {
                    forms.push(Form::new(
                        &format!("cvt.{mode}i{ftz}.{integer}.{float}"),
                        integer,
                        &[float],
                        move |row| match source(ftz, float, row[0]) {
                            value if value.is_nan() => Expect::Bits(
                                u64::from(float == F64 || integer.bits() == 64)
                                    << (integer.bits() - 1),
                            ),
                            value => Expect::Bits(integer.clamp(integral(value, round) as i128)),
                        },
                    ));
                }
            }
        }
    }
    for (to, from) in [(S(8), S(32)), (U(8), S(32)), (S(16), S(64)), (U(16), S(8))] {
        let opcode = format!("cvt.{to}.{from}");
        let body = format!("{opcode} d0, s0; {opcode} d1, s0;");
        forms.push(Form::snippet(
            &format!("{opcode} into wider registers"),
            &body,
            &[B(32), B(64)],
            &[B(64)],
            move |row| vec![Expect::Bits(to.integer(from.integer(row[0]) as u64) as u64); 2],
        ));
    }
    for to in [U(8), S(8), U(16), S(16)] {
        let (suffix, arity) = if to.bits() == 8 { (".b32", 3) } else { ("", 2) };
        forms.push(Form::new(
            &format!("cvt.pack.sat.{to}.s32{suffix}"),
            B(32),
            &vec![S(32); arity],
            move |row| {
                let [high, low] = [0, 1].map(|at| to.clamp(S(32).integer(row[at])) & to.mask());
                Expect::Bits(row.get(2).map_or(0, |rest| rest << 16) | high << to.bits() | low)
            },
        ));
    }
}

fn among_floats(forms: &mut Vec<Form>) {
    for (to, from) in FLOATS
        .into_iter()
        .flat_map(|to| FLOATS.map(|from| (to, from)))
    {
        let plain = to == Bf16 || from == Bf16;
        let flags = ["", ".sat", ".ftz"].into_iter().take(if plain {
            1
        } else {
            2 + usize::from(to == F32 || from == F32)
        });
        for flag in flags {
            if to.bits() > from.bits() || to == from && !flag.is_empty() {
                forms.push(between_floats(flag, to, from, move |value| {
                    narrow(to, value, Round::TowardZero)
                }));
            }
            for (mode, round) in ROUNDINGS {
                if to == from {
                    forms.push(between_floats(
                        &format!(".{mode}i{flag}"),
                        to,
                        from,
                        move |value| narrow(to, integral(value, round), round),
                    ));
                } else if to.bits() <= from.bits() {
                    forms.push(between_floats(
                        &format!(".{mode}{flag}"),
                        to,
                        from,
                        move |value| narrow(to, value, round),
                    ));
                }
            }
        }
    }
    for (mode, round) in ROUNDINGS.into_iter().take(2) {
        for flag in ["", ".relu", ".satfinite"] {
            for pair in [F16x2, Bf16x2] {
                let (half, opcode) = (pair.half(), format!("cvt.{mode}{flag}.{pair}.f32"));
                let each = move |bits| finish(flag, half, narrow(half, F32.value(bits), round));
                forms.push(Form::new(&opcode, pair, &[F32; 2], move |row| {
                    pack(each(row[1]), each(row[0]))
                }));
                forms.extend((!flag.is_empty()).then(|| {
                    between_floats(&format!(".{mode}{flag}"), half, F32, move |value| {
                        narrow(half, value, round)
                    })
                }));
            }
        }
    }
    // What is added before 13 bits are dropped.
    let halves: [(_, fn(u64) -> u64); 3] = [
        ("rna", |_| 0x1000),
        ("rn", |bits| 0xfff + (bits >> 13 & 1)),
        ("rz", |_| 0),
    ];
    for (mode, half) in halves {
        forms.push(Form::new(
            &format!("cvt.{mode}.tf32.f32"),
            F32,
            &[F32],
            move |row| {
                if F32.value(row[0]).is_nan() {
                    Expect::Anything
                } else {
                    Expect::Bits((row[0] + half(row[0])) & !0x1fff)
                }
            },
        ));
    }
}

fn eight_bits<F: Float + FloatConvert<Double>>(name: &str, forms: &mut Vec<Form>)
where
    Double: FloatConvert<F>,
{
    for relu in ["", ".relu"] {
        let encode = move |value: f64| {
            let rounded: F = double(value).convert(&mut false).value;
            match rounded.is_finite() {
                _ if value.is_nan() => 0x7f,
                _ if !relu.is_empty() && value <= 0.0 => 0,
                true => rounded.to_bits() as u64,
                false => F::largest().to_bits() as u64 | u64::from(value < 0.0) << 7,
            }
        };
        let decode = move |bits: u64| {
            let value: Double = F::from_bits((bits & 0xff).into()).convert(&mut false).value;
            finish(
                relu,
                F16,
                F16.of_value(f64::from_bits(value.to_bits() as u64)),
            )
        };
        let both = move |ty: Ty, high, low| {
            Expect::Bits(encode(ty.value(high)) << 8 | encode(ty.value(low)))
        };
        let narrowing = format!("cvt.rn.satfinite{relu}.{name}");
        forms.push(Form::new(
            &format!("{narrowing}.f32"),
            B(16),
            &[F32; 2],
            move |row| both(F32, row[0], row[1]),
        ));
        forms.push(Form::new(
            &format!("{narrowing}.f16x2"),
            B(16),
            &[F16x2],
            move |row| both(F16, row[0] >> 16, row[0]),
        ));
        forms.push(Form::new(
            &format!("cvt.rn{relu}.f16x2.{name}"),
            F16x2,
            &[B(16)],
            move |row| pack(decode(row[0]), decode(row[0] >> 8)),
        ));
    }
}

pub fn forms() -> Vec<Form> {
    let mut forms = Vec::new();
    with_integers(&mut forms);
    among_floats(&mut forms);
    eight_bits::<Float8E4M3FN>("e4m3x2", &mut forms);
    eight_bits::<Float8E5M2>("e5m2x2", &mut forms);
    forms
}
