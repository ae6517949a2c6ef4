//! `llc`: the PTX that it makes of a chain runs on the device, with its inputs in memory.

use std::sync::Arc;

use cudarc::driver::{CudaContext, LaunchConfig, PushKernelArg};
use stridefuzz::SubjectError;
use stridefuzz::access_chain::{Addressing, Chain, Rule, Subject};

use super::ir::{self, Style};
use crate::tool::Tool;

/// The second flag makes pointers to shared memory 32 bits wide. The 32-bit triple would do
/// that too, but a 64-bit process cannot load its code.
const FLAGS: [&str; 4] = [
    "-mtriple=nvptx64-nvidia-cuda",
    "-nvptx-short-ptr",
    "-mcpu=sm_80",
    "-O3",
];

pub struct Nvptx {
    llc: Tool,
    context: Arc<CudaContext>,
}

impl Nvptx {
    pub fn open() -> Result<Self, SubjectError> {
        let llc = Tool::find("llc")?;
        // A build without the NVPTX target is a broken set-up, not a finding.
        llc.run(&FLAGS, b"")?;
        Ok(Self {
            llc,
            context: CudaContext::new(0)?,
        })
    }
}

/// A kernel that stores each chain's address, and the words that it reads.
fn kernel(pointer_bits: u32, chains: &[Chain]) -> (String, Vec<i64>) {
    const GLOBAL: &str = "ptr addrspace(1)";
    let pointer = if pointer_bits == 32 {
        "ptr addrspace(3)"
    } else {
        "ptr"
    };
    let mut text = format!("define ptx_kernel void @chains({GLOBAL} %out, {GLOBAL} %in) {{\n");
    let mut words = Vec::new();
    for (n, chain) in chains.iter().enumerate() {
        let prefix = &format!("c{n}.");
        let code = ir::code(
            chain,
            &Style {
                prefix,
                pointer,
                pointer_bits,
                constant: false,
                stepwise: false,
            },
        );
        for (k, (bits, value)) in code.inputs.into_iter().enumerate() {
            text += &format!(
                "%{prefix}at{k} = getelementptr i64, {GLOBAL} %in, i64 {}\n",
                words.len()
            );
            text += &format!("%{prefix}in{k} = load i{bits}, {GLOBAL} %{prefix}at{k}\n");
            words.push(value);
        }
        text += &code.instructions;
        text += &format!("%{prefix}to = getelementptr i64, {GLOBAL} %out, i64 {n}\n");
        text += &format!("store i64 %{prefix}address, {GLOBAL} %{prefix}to\n");
    }
    (text + "ret void\n}\n", words)
}

impl Subject for Nvptx {
    fn name(&self) -> &'static str {
        "nvptx"
    }

    fn addressings(&self) -> Vec<Addressing> {
        Addressing::all(Rule::Llvm)
            .filter(|widths| widths.index_bits == widths.pointer_bits)
            .collect()
    }

    fn batch(&self) -> usize {
        50
    }

    fn addresses(
        &mut self,
        addressing: Addressing,
        chains: &[Chain],
    ) -> Result<Vec<Option<u64>>, SubjectError> {
        let (text, words) = kernel(addressing.pointer_bits, chains);
        let ptx = String::from_utf8(self.llc.run(&FLAGS, text.as_bytes())?)?;
        let function = self
            .context
            .load_module(ptx.into())?
            .load_function("chains")?;
        let stream = self.context.default_stream();
        let input = stream.clone_htod(&words)?;
        // SAFETY: any bits are a u64. Left unfilled, it shows a store that is missing.
        let mut output = unsafe { stream.alloc::<u64>(chains.len()) }?;
        let one_thread = LaunchConfig {
            grid_dim: (1, 1, 1),
            block_dim: (1, 1, 1),
            shared_mem_bytes: 0,
        };
        // SAFETY: these are the kernel's parameters, and it follows none of the addresses it makes.
        unsafe {
            stream
                .launch_builder(&function)
                .arg(&mut output)
                .arg(&input)
                .launch(one_thread)
        }?;
        Ok(stream.clone_dtoh(&output)?.into_iter().map(Some).collect())
    }
}
