//! `stridefuzz mutate`. A mutant's budget is far more than its death takes on any machine.

use std::fs;
use std::path::Path;

use serde_json::Value;
use tempfile::{TempDir, tempdir};

use crate::{Output, stridefuzz};

/// `y[i] = 3` with one thread to a block, and a line that runs only where `n` is 0.
const FILL: &str = r#".version 8.0
.target sm_80
.address_size 64
.func (.param .b32 result) three()
{
.loc 1 1 0
st.param.b32 [result], 3;
ret;
}
.visible .entry fill(.param .u64 y, .param .u32 n)
{
.reg .pred %p;
.reg .b32 %r<3>;
.reg .b64 %rd<3>;
.loc 1 2 0
ld.param.u32 %r0, [n];
setp.ge.s32 %p, %r0, 1;
@%p bra STORE;
.loc 1 3 0
bar.sync 0;
ret;
STORE:
.loc 1 4 0
{
.param .b32 value;
call.uni (value), three, ();
ld.param.b32 %r2, [value];
}
ld.param.u64 %rd0, [y];
mov.u32 %r1, %ctaid.x;
mad.wide.s32 %rd1, %r1, 4, %rd0;
st.global.u32 [%rd1], %r2;
ret;
}
.file 1 "fill.cu"
"#;

fn folder_with(rest: &str) -> TempDir {
    let folder = tempdir().unwrap();
    let table =
        "[fill]\nsource = 'fill.ptx'\nargs = ['y: out i32[n]', 'n: i32']\ngrid = 'n'\nblock = 1";
    fs::write(folder.path().join("fill.toml"), format!("{table}\n{rest}")).unwrap();
    fs::write(folder.path().join("fill.ptx"), FILL).unwrap();
    fs::write(
        folder.path().join("fill.cu"),
        "three\ncheck\nnever\nstore\n",
    )
    .unwrap();
    folder
}

fn mutate(folder: &Path, arguments: &[&str]) -> (Output, Vec<Value>) {
    let options = [
        "mutate",
        "--seed",
        "1",
        "--jobs",
        "2",
        "--json",
        "mutants.json",
    ];
    let output = stridefuzz(folder, &[&options, arguments].concat());
    assert_eq!(output.status, 0, "{output:?}");
    let json: Value =
        serde_json::from_slice(&fs::read(folder.join("mutants.json")).unwrap()).unwrap();
    (output, json["mutants"].as_array().unwrap().clone())
}

/// Each mutant as "LINE FAULT FATE".
fn fates(mutants: &[Value]) -> Vec<String> {
    let spell =
        |it: &Value| format!("{} {} {}", it["line"], it["fault"], it["fate"]).replace('"', "");
    let mut fates = Vec::from_iter(mutants.iter().map(spell));
    fates.sort();
    fates
}

#[test]
fn a_stronger_kernel_file_kills_what_a_weak_one_leaves() {
    let folder = folder_with("require = 'n <= 64'");
    let (output, mutants) = mutate(folder.path(), &["fill.toml", "--budget", "1s"]);
    let weak = [
        "1 other-constant survived",
        "2 no-guard killed",
        "2 off-by-one killed",
        "2 other-constant killed",
        "3 no-barrier never-reached",
        "4 narrow-product survived",
        "4 other-constant killed",
        "4 zero-extension survived",
    ];
    assert_eq!(fates(&mutants), weak);
    let listed = "fill.cu:1   three\n  other-constant in fill, PTX line 7: survived";
    assert!(output.stdout.contains(listed), "{output:?}");

    let strong =
        folder_with("require = 'n <= 1000000000'\nexpect = 'y = 3 + 0 * astype(arange(n), i32)'");
    let earlier = folder.path().join("mutants.json");
    let (_, mutants) = mutate(
        strong.path(),
        &["fill.toml", "--retry", earlier.to_str().unwrap()],
    );
    let left = [
        "1 other-constant killed",
        "3 no-barrier never-reached",
        "4 narrow-product killed",
        "4 zero-extension survived",
    ];
    assert_eq!(fates(&mutants), left);
}

#[test]
fn a_kernel_that_fails_as_it_is_gets_no_mutants() {
    let folder = folder_with("expect = 'y = astype(arange(n), i32)'");
    let output = stridefuzz(&folder, &["mutate", "fill.toml"]);
    assert!(
        output.status == 1 && output.stdout.contains("wrong-value"),
        "{output:?}"
    );
}

#[test]
fn the_engine_has_mutants_that_die() {
    let folder = tempdir().unwrap();
    let (_, mutants) = mutate(folder.path(), &["index", "--sample", "6", "--budget", "1s"]);
    let killed = mutants.iter().filter(|mutant| mutant["fate"] == "killed");
    assert!(mutants.len() == 6 && killed.count() > 0, "{mutants:?}");
}
