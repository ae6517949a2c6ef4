//! `opt`: the constant folder, and the optimiser in front of it.

use stridefuzz::SubjectError;
use stridefuzz::access_chain::{Addressing, Chain, Rule, Step, Subject};

use super::ir::{self, Style};
use crate::tool::Tool;

type Addresses = Result<Vec<Option<u64>>, SubjectError>;

/// Folds a `getelementptr` whose operands are all constant.
pub struct Folder(Tool);

/// Lets `-O2` rewrite a chain whose inputs it does not know, and only then supplies them.
pub struct Combiner(pub Folder);

impl Folder {
    pub fn open() -> Result<Self, SubjectError> {
        Tool::find("opt").map(Self)
    }

    /// Runs `passes` on a module, and reads the arguments of its calls to `@report`.
    pub fn reported(&self, passes: &str, module: &[u8]) -> Addresses {
        let text = String::from_utf8(self.0.run(&["-S", &format!("-passes={passes}")], module)?)?;
        let calls = text
            .lines()
            .filter(|line| line.contains("call "))
            .filter_map(|line| line.split_once("@report(i64 "));
        calls
            .map(
                |(_, argument)| match argument.split(')').next().unwrap_or_default() {
                    lost @ ("poison" | "undef") => {
                        Err(format!("opt makes the address {lost}").into())
                    }
                    value => Ok(value.parse().ok().map(i64::cast_unsigned)),
                },
            )
            .collect()
    }
}

/// `module`, with a function that runs `body`.
fn with_caller(module: String, body: &str) -> String {
    format!("{module}declare void @report(i64)\ndefine void @all() {{\n{body}ret void\n}}\n")
}

fn style(addressing: Addressing, prefix: &str, constant: bool) -> Style<'_> {
    Style {
        prefix,
        pointer: "ptr",
        pointer_bits: addressing.pointer_bits,
        constant,
        stepwise: !constant,
    }
}

impl Subject for Folder {
    fn name(&self) -> &'static str {
        "fold"
    }

    fn addressings(&self) -> Vec<Addressing> {
        Addressing::all(Rule::Llvm).collect()
    }

    /// With its inputs written in, a field chosen at run time would be a valid constant one.
    fn supports(&self, chain: &Chain) -> bool {
        chain.terms().is_ok() || matches!(chain.steps.last(), Some(Step::Field(_)))
    }

    fn batch(&self) -> usize {
        1500
    }

    fn addresses(&mut self, addressing: Addressing, chains: &[Chain]) -> Addresses {
        let body = chains.iter().enumerate().map(|(n, chain)| {
            let code = ir::code(chain, &style(addressing, &format!("c{n}."), true));
            format!(
                "{}call void @report(i64 %c{n}.address)\n",
                code.instructions
            )
        });
        self.reported(
            "instsimplify",
            with_caller(ir::data_layout(addressing), &body.collect::<String>()).as_bytes(),
        )
    }
}

impl Subject for Combiner {
    fn name(&self) -> &'static str {
        "combine"
    }

    fn addressings(&self) -> Vec<Addressing> {
        self.0.addressings()
    }

    /// The reader that refuses invalid chains is the folder's.
    fn supports(&self, chain: &Chain) -> bool {
        chain.terms().is_ok()
    }

    fn batch(&self) -> usize {
        100
    }

    fn addresses(&mut self, addressing: Addressing, chains: &[Chain]) -> Addresses {
        let (mut functions, mut body) = (String::new(), String::new());
        for (n, chain) in chains.iter().enumerate() {
            let ir::Code {
                instructions,
                inputs,
            } = ir::code(chain, &style(addressing, "", false));
            let (parameters, arguments): (Vec<_>, Vec<_>) = inputs
                .iter()
                .enumerate()
                .map(|(k, (bits, value))| (format!("i{bits} %in{k}"), format!("i{bits} {value}")))
                .unzip();
            functions += &format!(
                "define i64 @c{n}({}) alwaysinline {{\n{instructions}ret i64 %address\n}}\n",
                parameters.join(", ")
            );
            body += &format!(
                "%r{n} = call i64 @c{n}({})\ncall void @report(i64 %r{n})\n",
                arguments.join(", ")
            );
        }
        let optimised = self.0.0.run(
            &["-S", "-O2"],
            (ir::data_layout(addressing) + &functions).as_bytes(),
        )?;
        let module = with_caller(String::from_utf8(optimised)?, &body);
        self.0
            .reported("always-inline,function(instsimplify)", module.as_bytes())
    }
}
