//! A bug in each group of operations shrinks to the least case that shows it.

use stridefuzz::array::{Array, Conventions, Host, Layout, Op, Subject};
use stridefuzz::{Case, Device, Harness, SubjectError, property};

type Trigger = fn(&Op, &[&Layout]) -> bool;

/// The oracle itself, but for one operation, whose last element is wrong where the trigger holds.
struct Wrong(&'static str, Trigger);

impl Subject for Wrong {
    type Tensor = Array;

    fn supports(&self, _: &Op, _: &[&Layout]) -> bool {
        true
    }

    fn upload(&mut self, host: &Host) -> Result<Array, SubjectError> {
        Ok(Array::new(
            Layout::dense(host.dtype, host.shape.clone())?,
            host.bits(),
        ))
    }

    fn apply(&mut self, op: &Op, operands: &[&Array]) -> Result<Array, SubjectError> {
        let (layout, expected) = op.evaluate(operands, &Conventions::default())?;
        let mut bits = expected.into_nominal(layout.dtype);
        let layouts: Vec<_> = operands.iter().map(|x| &x.layout).collect();
        if let Some(last) = bits
            .last_mut()
            .filter(|_| op.name() == self.0 && self.1(op, &layouts))
        {
            // The lowest bit of any integer, and the highest of a float's exponent.
            *last ^= if layout.dtype.is_float() {
                1 << (8 * layout.dtype.size() - 2)
            } else {
                1
            };
        }
        Ok(Array::new(layout, bits))
    }

    fn download(&mut self, array: &Array) -> Result<Host, SubjectError> {
        Ok(array.into())
    }
}

/// The shape of each operand of the last step, which must be an input, and the step's arguments.
fn outline(case: &Case) -> String {
    let Case::Array(program) = case else {
        panic!("{case}");
    };
    let (last, inputs) = program.steps.split_last().unwrap();
    assert!(inputs.iter().all(|step| step.operands.is_empty()), "{case}");
    let layouts = program.layouts();
    let shapes = last
        .pick(&layouts)
        .into_iter()
        .map(|x| format!("{:?}", x.shape));
    let text = program.to_string();
    let call = text.lines().last().unwrap().strip_suffix(')').unwrap();
    let arguments = call.split(", ").skip(last.operands.len());
    Vec::from_iter(shapes.chain(arguments.map(String::from))).join(" ")
}

/// From each of several starts, the bug shrinks to one of the `expected` outlines.
#[track_caller]
fn shrinks(target: &str, op: &'static str, trigger: Trigger, expected: &[&str]) {
    let attach = |harness: &mut Harness| {
        harness.array(Wrong(op, trigger));
        Ok(())
    };
    let mut harness = Harness::open(Device::Virtual, attach).unwrap();
    for seed in 0..6 {
        let case = property::search(&mut harness, target, 5000, seed)
            .expect("a finding")
            .case;
        let least = outline(&case);
        assert!(expected.contains(&&*least), "{least}");
    }
}

fn length(x: &Layout, from_last: usize) -> usize {
    x.shape.iter().rev().nth(from_last).copied().unwrap_or(0)
}

#[test]
fn elementwise() {
    shrinks(
        "elementwise",
        "remainder",
        |_, x| x[1].len() > 4 && x[1].rank() == 1,
        &["[5] [5]"],
    );
}

#[test]
fn reduce() {
    shrinks(
        "reduce",
        "argsort",
        |_, x| length(x[0], 0) > 32,
        &["[33] axis=0"],
    );
    shrinks(
        "reduce",
        "layer_norm",
        |_, x| length(x[0], 1) > 2 && x[1].len() > 4,
        &["[3, 5] [5] [5] eps=1e-5"],
    );
    shrinks(
        "reduce",
        "var",
        |_, x| length(x[0], 0) > 2,
        &["[3] axis=0 ddof=0", "[3] axis=[] ddof=0"],
    );
}

#[test]
fn strides() {
    shrinks(
        "strides",
        "concatenate",
        |_, x| x.len() > 2 && x.iter().all(|x| !x.is_empty()),
        &["[1] [1] [1] axis=0"],
    );
    shrinks(
        "strides",
        "stack",
        |_, x| length(x[0], 0) > 2,
        &["[3] axis=0"],
    );
    shrinks("strides", "tile", |_, x| length(x[0], 0) > 2, &["[3] []"]);
    shrinks(
        "strides",
        "repeat",
        |_, x| length(x[0], 0) > 2,
        &["[3] 1 axis=0"],
    );
    shrinks(
        "strides",
        "pad",
        |_, x| length(x[0], 0) > 2,
        &["[3] [[0 0]] mode=constant"],
    );
    shrinks(
        "strides",
        "triu",
        |_, x| length(x[0], 0) > 2,
        &["[1, 3] k=0"],
    );
    shrinks(
        "strides",
        "assign",
        |_, x| length(x[1], 0) > 2,
        &["[3] [3] to=[]"],
    );
    let shifts_forward = |op: &Op, x: &[&Layout]| {
        let Op::Update(op) = op else { return false };
        let [to, from] = [&op.to, &op.from].map(|part| part.resolve(&x[0].shape).unwrap());
        to.iter().zip(from).any(|(to, from)| {
            (to.step, from.step) == (1, 1)
                && (from.first + 1..from.first + from.len).contains(&to.first)
        })
    };
    shrinks(
        "strides",
        "update",
        shifts_forward,
        &["[3] to=[1:] from=[:2] op=copy"],
    );
}

#[test]
fn index() {
    shrinks(
        "index",
        "scatter",
        |_, x| length(x[1], 0) < length(x[2], 0),
        &["[1] [1] [2] axis=0 reduce=set"],
    );
    shrinks(
        "index",
        "index_add",
        |_, x| x[1].len() > 2,
        &["[1] [3] [3] axis=0"],
    );
    shrinks(
        "index",
        "masked_fill",
        |_, x| x[1].len() < x[0].len(),
        &["[2] [] []"],
    );
}

#[test]
fn matmul() {
    shrinks("matmul", "matmul", |_, x| length(x[0], 0) > 8, &["[9] [9]"]);
    shrinks(
        "matmul",
        "matmul",
        |_, x| length(x[1], 2) > 1 && length(x[0], 1) > 2,
        &["[3, 1] [2, 1, 1]", "[2, 3, 1] [2, 1, 1]"],
    );
}

#[test]
fn conv() {
    shrinks(
        "conv",
        "conv",
        |op, x| matches!(op, Op::Conv(op) if op.groups > 1 && x[0].rank() == 4 && !x[0].is_empty()),
        &["[1, 2, 1, 1] [2, 1, 1, 1] stride=[1 1] padding=[0 0] dilation=[1 1] groups=2"],
    );
    let dilates = |op: &Op, x: &[&Layout]| {
        x[1].shape[2] > 1 && matches!(op, Op::Conv(op) if op.dilation[0] > 1 && op.padding == [0])
    };
    shrinks(
        "conv",
        "conv",
        dilates,
        &["[1, 1, 3] [1, 1, 2] stride=[1] padding=[0] dilation=[2] groups=1"],
    );
    shrinks(
        "conv",
        "conv_transpose",
        |_, x| matches!(x[1].shape[..], [(3..), (2..), _]),
        &["[1, 3, 1] [3, 2, 1] stride=[1] padding=[0] output_padding=[0] dilation=[1] groups=1"],
    );
    shrinks(
        "conv",
        "max_pool",
        |_, x| matches!(x[0].shape[..], [_, (3..), _]),
        &["[1, 3, 1] [1] stride=[1] padding=[0]"],
    );
    shrinks(
        "conv",
        "resize",
        |_, x| x[0].rank() == 4,
        &["[1, 1, 1, 1] [1 1] mode=nearest"],
    );
}

#[test]
fn binary_conv() {
    shrinks(
        "binary_conv",
        "binary_conv",
        |_, x| x[1].shape[0] > 8,
        &[
            "[1, 1, 1, 1] [9, 1, 1, 1] [9] [9] channels=32 stride=[1 1] dilation=[1 1] padding=valid output=f32",
            "[1, 1, 1, 1] [9, 1, 1, 1] [9] channels=32 stride=[1 1] dilation=[1 1] padding=valid output=bits",
        ],
    );
    shrinks(
        "binary_conv",
        "binary_matmul",
        |_, x| x[0].shape[1] > 2,
        &[
            "[1, 3] [1, 3] [1] [1] channels=96 output=f32",
            "[1, 3] [1, 3] [1] channels=96 output=bits",
        ],
    );
}
