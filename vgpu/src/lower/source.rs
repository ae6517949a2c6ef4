//! What a module tells of the source that it was compiled from.

use std::collections::HashMap;

use crate::exec::program::{EXCHANGE, Program};

/// Gives each operation that has lost its line that of the first to use its result. What is hoisted
/// out of a loop is part of the expression that stays behind.
pub fn place_moved_operations(program: &mut Program) {
    let mut next_use = HashMap::new();
    for op in program.ops.iter_mut().rev() {
        if op.origin.is_moved
            && let Some(&source) = next_use.get(&op.outputs[0])
        {
            op.origin.source = source;
        }
        let registers = op.inputs.into_iter().filter(|&reg| reg > EXCHANGE);
        next_use.extend(registers.map(|reg| (reg, op.origin.source)));
    }
}

/// The last part of a mangled name such as `_ZZ4scanE4tile`.
pub fn source_name(name: &str) -> &str {
    let name = name.split("_$").next().unwrap_or(name);
    let part = |(at, _): (usize, &str)| {
        let rest = &name[at + 1..];
        let digits = rest.find(|c: char| !c.is_ascii_digit())?;
        let (part, suffix) = rest[digits..].split_at_checked(rest[..digits].parse().ok()?)?;
        suffix
            .chars()
            .all(|c| c == '_' || c.is_ascii_digit())
            .then_some(part)
    };
    name.match_indices('E')
        .filter(|_| name.starts_with("_Z"))
        .find_map(part)
        .unwrap_or(name)
}

pub fn is_toolkit_header(path: &str) -> bool {
    const FOLDERS: [&str; 6] = [
        "/triton/language/",
        "/crt/",
        "/cccl/",
        "/cuda/std/",
        "/cooperative_groups/",
        "/include/cub/",
    ];
    const PREFIXES: [&str; 7] = [
        "cuda_",
        "sm_",
        "device_",
        "vector_",
        "cooperative_groups",
        "math_functions",
        "__nv_",
    ];
    let (folder, file) = path.rsplit_once('/').unwrap_or(("include", path));
    let is_header = file.ends_with(".h") || file.ends_with(".hpp");
    FOLDERS.iter().any(|part| path.contains(part))
        || folder.ends_with("include")
            && is_header
            && PREFIXES.iter().any(|prefix| file.starts_with(prefix))
}
