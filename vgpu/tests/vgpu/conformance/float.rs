//! Floating-point arithmetic and comparisons.

use std::f64::consts::TAU;

use rustc_apfloat::{Float, Round};

use super::form::{Expect, Form};
use super::operands::Ty::{self, *};
use super::real::{ROUNDINGS, finish, flush, narrow, pack, with_float};

/// A form whose reference takes scalars, flushed if the opcode says so, and gives bits.
fn form(opcode: String, ty: Ty, arity: usize, reference: impl Fn(&[u64]) -> u64 + 'static) -> Form {
    let (opcode, half) = (format!("{opcode}.{ty}"), ty.half());
    let name = opcode.clone();
    let each = move |row: &[u64], shift: u32| {
        let operands = row.iter().map(|bits| bits >> shift & half.mask());
        let operands: Vec<_> = operands
            .map(|bits| {
                if opcode.contains("ftz") {
                    flush(half, bits)
                } else {
                    bits
                }
            })
            .collect();
        finish(&opcode, half, reference(&operands))
    };
    Form::new(&name, ty, &vec![ty; arity], move |row| {
        if half == ty {
            each(row, 0)
        } else {
            pack(each(row, 0), each(row, 16))
        }
    })
}

fn rounded(name: &str, ty: Ty, round: Round, row: &[u64]) -> u64 {
    with_float!(ty, F => {
        let at = |index: usize| F::from_bits(row[index].into());
        let result = match name {
            "add" => at(0).add_r(at(1), round),
            "sub" => at(0).sub_r(at(1), round),
            "mul" => at(0).mul_r(at(1), round),
            "div" => at(0).div_r(at(1), round),
            "rcp" => F::from_u128(1).value.div_r(at(0), round),
            _ => at(0).mul_add_r(at(1), at(2), round),
        };
        result.value.to_bits() as u64
    })
}

/// The host's root is rounded to nearest; its exact square says on which side it lies.
fn square_root(ty: Ty, round: Round, bits: u64) -> u64 {
    use rustc_apfloat::{
        FloatConvert,
        ieee::{Double, Quad},
    };
    let quad = |value: f64| -> Quad {
        Double::from_bits(value.to_bits().into())
            .convert(&mut false)
            .value
    };
    let nearest = ty.of_value(ty.value(bits).sqrt());
    let (square, wanted) = (
        (quad(ty.value(nearest)) * quad(ty.value(nearest))).value,
        quad(ty.value(bits)),
    );
    match round {
        Round::TowardPositive if square < wanted => nearest + 1,
        Round::TowardZero | Round::TowardNegative if square > wanted => nearest - 1,
        _ => nearest,
    }
}

fn arithmetic(forms: &mut Vec<Form>) {
    for ty in [F16, F16x2, Bf16, Bf16x2, F32, F64] {
        let (half, full) = (ty.half(), matches!(ty, F32 | F64));
        for (mode, round) in ROUNDINGS.into_iter().take(if full { 4 } else { 1 }) {
            for (name, arity) in [
                ("add", 2),
                ("sub", 2),
                ("mul", 2),
                ("fma", 3),
                ("mad", 3),
                ("div", 2),
                ("rcp", 1),
                ("sqrt", 1),
            ] {
                let basic = matches!(name, "add" | "sub" | "mul" | "fma" | "mad");
                for flags in ["", ".ftz", ".sat", ".ftz.sat", ".relu"] {
                    let exists = match flags {
                        _ if !full && (!basic || name == "mad") => false,
                        "" => true,
                        ".relu" => name == "fma" && !full,
                        _ => matches!(half, F16 | F32) && (basic || flags == ".ftz"),
                    };
                    let reference = move |row: &[u64]| {
                        if name == "sqrt" {
                            square_root(half, round, row[0])
                        } else {
                            rounded(name, half, round, row)
                        }
                    };
                    forms.extend(
                        exists.then(|| form(format!("{name}.{mode}{flags}"), ty, arity, reference)),
                    );
                }
            }
        }
    }
}

fn signs_and_extremes(forms: &mut Vec<Form>) {
    for ty in [F16, F16x2, Bf16, Bf16x2, F32, F64] {
        let half = ty.half();
        let sign = 1 << (half.bits() - 1);
        for ftz in ["", ".ftz"]
            .into_iter()
            .take(if matches!(half, F16 | F32) { 2 } else { 1 })
        {
            forms.push(form(format!("abs{ftz}"), ty, 1, move |row| row[0] & !sign));
            forms.push(form(format!("neg{ftz}"), ty, 1, move |row| row[0] ^ sign));
            for flags in ["", ".NaN", ".xorsign.abs", ".NaN.xorsign.abs"]
                .into_iter()
                .take(if ty == F64 { 1 } else { 4 })
            {
                for name in ["min", "max"] {
                    forms.push(form(format!("{name}{ftz}{flags}"), ty, 2, move |row| {
                        let (kept, signed) = if flags.contains("abs") { (!sign, (row[0] ^ row[1]) & sign) } else { (!0, 0) };
                        signed | with_float!(half, F => {
                            let [a, b] = [0, 1].map(|at| F::from_bits((row[at] & kept).into()));
                            let (a, b) = match (a.is_nan(), b.is_nan()) {
                                (true, _) if !flags.contains("NaN") => (b, b),
                                (_, true) if !flags.contains("NaN") => (a, a),
                                _ => (a, b),
                            };
                            (if name == "min" { a.minimum(b) } else { a.maximum(b) }).to_bits() as u64
                        })
                    }));
                }
            }
        }
    }
    for ty in [F32, F64] {
        let sign = 1 << (ty.bits() - 1);
        forms.push(Form::new(
            &format!("copysign.{ty}"),
            ty,
            &[ty; 2],
            move |row| Expect::Bits(row[0] & sign | row[1] & !sign),
        ));
        for class in [
            "finite",
            "infinite",
            "number",
            "notanumber",
            "normal",
            "subnormal",
        ] {
            forms.push(Form::new(
                &format!("testp.{class}.{ty}"),
                Pred,
                &[ty],
                move |row| {
                    let (value, subnormal) = (ty.value(row[0]), flush(ty, row[0]) != row[0]);
                    Expect::Bits(u64::from(match class {
                        "finite" => value.is_finite(),
                        "infinite" => value.is_infinite(),
                        "number" => !value.is_nan(),
                        "notanumber" => value.is_nan(),
                        "normal" => value.is_finite() && !subnormal,
                        _ => subnormal,
                    }))
                },
            ));
        }
    }
}

/// An instruction that may be off by `relative` times the result plus `absolute`, where `bounded`
/// says that the ISA gives a bound. Infinities and NaNs must be exact.
fn approximate(
    opcode: &str,
    ty: Ty,
    arity: usize,
    [relative, absolute]: [f64; 2],
    exact: fn(f64, f64) -> Option<f64>,
) -> Form {
    let ftz = opcode.contains("ftz");
    let least = ty.value(if ftz {
        1 << ty.fraction_bits().unwrap()
    } else {
        2
    });
    Form::new(
        &format!("{opcode}.{ty}"),
        ty,
        &vec![ty; arity],
        move |row| {
            let [a, b] =
                [0, arity - 1].map(|at| ty.value(if ftz { flush(ty, row[at]) } else { row[at] }));
            match exact(a, b) {
                None => Expect::Anything,
                Some(value) if value.is_nan() => Expect::Nan,
                Some(value) if value.is_infinite() => Expect::Between(value, value),
                Some(value) => {
                    let error = value.abs() * relative + absolute + least;
                    let bound = |value, round| ty.value(narrow(ty, value, round));
                    Expect::Between(
                        bound(value - error, Round::TowardNegative),
                        bound(value + error, Round::TowardPositive),
                    )
                }
            }
        },
    )
}

/// The bounds are those of the PTX ISA.
fn approximations(forms: &mut Vec<Form>) {
    let bits = |count: f64| (-count).exp2();
    for ftz in ["", ".ftz"] {
        let mut add = |name, arity, error, exact| {
            forms.push(approximate(
                &format!("{name}{ftz}"),
                F32,
                arity,
                error,
                exact,
            ))
        };
        add("rcp.approx", 1, [bits(23.0), 0.0], |a, _| Some(1.0 / a));
        add("sqrt.approx", 1, [bits(23.0), 0.0], |a, _| Some(a.sqrt()));
        add("rsqrt.approx", 1, [bits(22.9), 0.0], |a, _| {
            Some(1.0 / a.sqrt())
        });
        add("ex2.approx", 1, [bits(22.0), 0.0], |a, _| Some(a.exp2()));
        add("lg2.approx", 1, [bits(22.0), bits(22.0)], |a, _| {
            Some(a.log2())
        });
        add("sin.approx", 1, [0.0, bits(20.5)], |a, _| {
            (a.abs() < TAU || !a.is_finite()).then(|| a.sin())
        });
        add("cos.approx", 1, [0.0, bits(20.5)], |a, _| {
            (a.abs() < TAU || !a.is_finite()).then(|| a.cos())
        });
        add("div.full", 2, [bits(22.0), 0.0], |a, b| Some(a / b));
        add("div.approx", 2, [bits(22.0), 0.0], |a, b| {
            Some(if b.abs() > 126f64.exp2() {
                a * 0.0
            } else {
                a / b
            })
        });
    }
    for (ty, error) in [
        (F32, [bits(11.0), 0.0]),
        (F16, [0.0, bits(10.987)]),
        (Bf16, [0.0, bits(8.0)]),
    ] {
        forms.push(approximate("tanh.approx", ty, 1, error, |a, _| {
            Some(a.tanh())
        }));
    }
    forms.push(approximate(
        "ex2.approx",
        F16,
        1,
        [bits(9.9), 0.0],
        |a, _| Some(a.exp2()),
    ));
    forms.push(approximate(
        "ex2.approx.ftz",
        Bf16,
        1,
        [bits(7.0), 0.0],
        |a, _| Some(a.exp2()),
    ));
    // These two see only the upper 32 bits, of which 20 are fraction.
    let upper_word = |row: &mut [u64], _| row[0] &= !0 << 32;
    forms.push(
        approximate("rcp.approx.ftz", F64, 1, [bits(19.0), 0.0], |a, _| {
            Some(1.0 / a)
        })
        .adjusting(upper_word),
    );
    forms.push(
        approximate("rsqrt.approx.ftz", F64, 1, [bits(19.0), 0.0], |a, _| {
            Some(1.0 / a.sqrt())
        })
        .adjusting(upper_word),
    );
    forms.push(approximate(
        "rsqrt.approx",
        F64,
        1,
        [bits(51.0), 0.0],
        |a, _| Some(1.0 / a.sqrt()),
    ));
}

fn holds(relation: &str, ty: Ty, ftz: bool, a: u64, b: u64) -> bool {
    let [a, b] = [a, b].map(|bits| {
        ty.value(if ftz {
            flush(ty, bits & ty.mask())
        } else {
            bits
        })
    });
    match &relation[..2] {
        _ if a.is_nan() || b.is_nan() => relation == "nan" || relation.ends_with('u'),
        "eq" => a == b,
        "ne" => a != b,
        "lt" => a < b,
        "le" => a <= b,
        "gt" => a > b,
        "ge" => a >= b,
        _ => relation == "num",
    }
}

fn comparisons(forms: &mut Vec<Form>) {
    for relation in [
        "eq", "ne", "lt", "le", "gt", "ge", "equ", "neu", "ltu", "leu", "gtu", "geu", "num", "nan",
    ] {
        for (ftz, ty) in [("", F16), ("", Bf16), ("", F32), (".ftz", F32), ("", F64)] {
            let test = move |row: &[u64]| {
                Expect::Bits(holds(relation, ty, !ftz.is_empty(), row[0], row[1]).into())
            };
            forms.push(Form::new(
                &format!("setp.{relation}{ftz}.{ty}"),
                Pred,
                &[ty; 2],
                test,
            ));
        }
    }
    for (result, ty) in [
        (F32, F32),
        (U(32), F32),
        (S(32), F64),
        (F16, F16),
        (F16, F32),
        (U(16), F16),
        (Bf16, F32),
        (U(32), Bf16),
    ] {
        let truth = if result.fraction_bits().is_some() {
            result.of_value(1.0)
        } else {
            u64::MAX
        };
        forms.push(Form::new(
            &format!("set.ltu.{result}.{ty}"),
            result,
            &[ty; 2],
            move |row| Expect::Bits(truth * u64::from(holds("ltu", ty, false, row[0], row[1]))),
        ));
    }
    for ty in [F16x2, Bf16x2] {
        let halves = move |row: &[u64]| {
            [0, 16].map(|shift| {
                u64::from(holds(
                    "ge",
                    ty.half(),
                    false,
                    row[0] >> shift,
                    row[1] >> shift,
                ))
            })
        };
        for (result, truth) in [(ty, ty.half().of_value(1.0)), (U(32), 0xffff)] {
            let both =
                move |row: &[u64]| Expect::Bits((halves(row)[1] << 16 | halves(row)[0]) * truth);
            forms.push(Form::new(
                &format!("set.ge.{result}.{ty}"),
                result,
                &[ty; 2],
                both,
            ));
        }
        let opcode = format!("setp.ge.xor.{ty}");
        forms.push(Form::snippet(
            &opcode,
            &format!("{opcode} d0|d1, s0, s1, s2;"),
            &[Pred; 2],
            &[ty, ty, Pred],
            move |row| halves(row).map(|half| Expect::Bits(half ^ row[2])).into(),
        ));
    }
    for ftz in ["", ".ftz"] {
        forms.push(Form::new(
            &format!("slct{ftz}.b32.f32"),
            B(32),
            &[B(32), B(32), F32],
            move |row| {
                Expect::Bits(row[usize::from(!holds("ge", F32, !ftz.is_empty(), row[2], 0))])
            },
        ));
    }
}

pub fn forms() -> Vec<Form> {
    let mut forms = Vec::new();
    for family in [arithmetic, signs_and_extremes, approximations, comparisons] {
        family(&mut forms);
    }
    forms
}
