//! PTX that is malformed, past a limit, unsupported, or only spelled differently.

use stridefuzz_vgpu::SourceLine;

use crate::bench::Bench;

/// The body starts on line 6.
fn kernel(body: &str) -> String {
    format!(
        ".version 8.0\n.target sm_80\n.address_size 64\n.entry k(.param .u64 x, .param .u32 n) {{\n.reg .b32 %r<4>; .reg .b64 %rd;\n{body}\n}}"
    )
}

#[test]
fn malformed_ptx_is_refused_with_its_line() {
    let registers: String = (0..300_000)
        .map(|at| format!("mov.b32 many{at}, 0; "))
        .collect();
    let cases = [
        ("add.s32 %r1, %r2;", 6, "`add.s32` takes 3 operands, not 2"),
        ("\nadd.s32 %r1, %r2, %r4;", 7, "`%r4` is not declared"),
        (
            "add.s64 %rd, %rd, %r1;",
            6,
            "`%r1` is .b32, and cannot be used as .s64",
        ),
        ("mov.b32 %r1, 0x;", 6, "`0x` is not a number"),
        ("mov.b32 %r1 2;", 6, "expected `,` or `;`, found a number"),
        ("{ inner: }\nbra inner;", 7, "`inner` is not a label"),
        (
            "ld.global.b32 %r1, %rd;",
            6,
            "expected an address in square brackets",
        ),
        ("{", 4, "this `{` is never closed"),
        ("/* ", 6, "this comment is never closed"),
        (
            ".local .b8 big[600000];",
            6,
            "local memory is larger than the limit of 512 KiB",
        ),
        (
            &format!("{}{}", "{".repeat(99), "}".repeat(99)),
            6,
            "blocks nest deeper than the limit of 64",
        ),
        (
            &format!(".reg .b32 many<300000>; {registers}"),
            6,
            "the kernel uses more registers than the limit of 262144",
        ),
    ];
    let gpu = Bench::new().gpu();
    for (body, line, message) in cases {
        assert_eq!(gpu.inspect(&kernel(body)), Err((line, message.into())));
    }
    assert_eq!(
        gpu.inspect("__global__ void k() {}"),
        Err((
            1,
            "expected `.version`, with which PTX starts, found `__global__`".into()
        ))
    );
}

#[test]
fn what_is_not_modelled_is_named() {
    let cases = [
        (
            "tex.1d.v4.s32.s32 {%r0, %r1, %r2, %r3}, [%rd, {%r0}];",
            "tex.1d.v4.s32.s32 (textures)",
        ),
        (
            "barrier.cluster.arrive;",
            "barrier.cluster.arrive (clusters)",
        ),
        (
            "mov.u32 %r0, %cluster_ctarank;",
            "%cluster_ctarank (clusters)",
        ),
        (
            "cp.async.bulk.commit_group;",
            "cp.async.bulk.commit_group (TMA)",
        ),
        ("add.wobbly.s32 %r0, %r0, 1;", "add.wobbly.s32"),
    ];
    let bench = Bench::new();
    let mut x = bench.stream.alloc_zeros::<i32>(1).unwrap();
    for (body, name) in cases {
        let function = bench.function(&kernel(&format!(".reg .pred skip; ld.param.u32 %r0, [n]; setp.eq.u32 skip, %r0, 0; @skip ret; {body}")), "k");
        for (n, expected) in [(0, None), (1, Some(format!("{name}, in k at PTX line 6")))] {
            bench.launch(&function, 1, 1, &mut x, n);
            assert_eq!(bench.gpu().take_report().unsupported, expected);
        }
    }
}

#[test]
fn endless_recursion_is_refused() {
    let bench = Bench::new();
    let function = bench.function(
        &(kernel("call again;") + ".func again() { call again; }"),
        "k",
    );
    bench.launch(
        &function,
        1,
        1,
        &mut bench.stream.alloc_zeros::<i32>(1).unwrap(),
        0,
    );
    assert_eq!(
        bench.gpu().take_report().unsupported.unwrap(),
        "a stack in k past the limit of 1024 calls or 512 KiB"
    );
}

#[test]
fn spelling_does_not_matter() {
    let plain = kernel(
        "ld.param.u64 %rd, [x]; { .reg .b32 add; mov.b32 add, 010; st.global.b32 [%rd+8-4], add; }",
    );
    let bench = Bench::new();
    for text in [
        plain.clone(),
        format!("\u{feff}{}", plain.replace('\n', "\r\n")),
        plain.replace(' ', "\t/* } */ // {\n"),
    ] {
        let mut x = bench.stream.alloc_zeros::<i32>(2).unwrap();
        bench.launch(&bench.function(&text, "k"), 1, 1, &mut x, 0);
        assert_eq!(bench.stream.clone_dtoh(&x).unwrap(), [0, 8]);
    }
}

#[test]
fn a_fault_in_a_cuda_header_is_blamed_on_its_caller() {
    let body = ".loc 1 30 2
        .loc 1 12 5, function_name a, inlined_at 1 30 2
        .loc 2 700 1, function_name b, inlined_at 1 12 5
        .loc 2 90 1, function_name c, inlined_at 2 700 1
        trap;";
    let files = r#".file 1 "/src/caf\303\251.cu" .file 2 "/usr/local/cuda/include/cuda_fp16.hpp""#;
    let bench = Bench::new();
    bench.launch(
        &bench.function(&(kernel(body) + files), "k"),
        1,
        1,
        &mut bench.stream.alloc_zeros::<i32>(1).unwrap(),
        0,
    );
    assert_eq!(
        bench.gpu().take_report().faults[0].source,
        Some(SourceLine {
            file: "/src/café.cu".into(),
            line: 12
        })
    );
}
