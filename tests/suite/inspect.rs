//! `stridefuzz inspect`

use crate::{Output, stridefuzz};

const HEADER: &str = ".version 8.0\n.target sm_90\n.address_size 64\n";
const SCALE: &str = "
.entry _Z5scaleIfEvPT_6Layout(.param .u64 x, .param .align 8 .b8 layout[24]) {
    .shared .align 4 .b8 tile[128];
    st.shared.u32 [tile], 0;
    ret;
}";

fn inspect(name: &str, text: &str) -> Output {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), text).unwrap();
    stridefuzz(&folder, &["inspect", name])
}

#[test]
fn lists_kernels_however_the_file_was_saved() {
    let plain = format!("{HEADER}{SCALE}");
    for text in [format!("\u{feff}{}", plain.replace('\n', "\r\n")), plain] {
        let output = inspect("k.ptx", &text);
        let listing = "k.ptx: 1 of 1 kernels can run\n  scale<float>(u64, b8[24]), 128 bytes of shared memory\n";
        assert_eq!((output.status, &*output.stdout), (0, listing));
    }
}

#[test]
fn names_what_cannot_run() {
    let fence = "wgmma.fence.sync.aligned;\n";
    let output = inspect(
        "k.ptx",
        &format!("{HEADER}.entry hopper() {{\n{fence}{fence}}}{SCALE}"),
    );
    let listing = "k.ptx: 1 of 2 kernels can run\n  hopper()\n    unsupported: wgmma.fence.sync.aligned (wgmma), PTX line 5\n  scale";
    assert!(
        output.status == 3 && output.stdout.starts_with(listing),
        "{output:?}"
    );
}

#[test]
fn a_file_without_kernels_is_no_pass() {
    let output = inspect("k.ptx", HEADER);
    assert_eq!((output.status, &*output.stdout), (3, "k.ptx: no kernels\n"));
}

#[test]
fn a_bad_file_is_named() {
    let malformed = inspect("k.ptx", &format!("{HEADER}.entry ("));
    assert!(
        malformed.status == 2 && malformed.stderr.starts_with("error: k.ptx, PTX line 4: "),
        "{malformed:?}"
    );
    let other = inspect("k.txt", HEADER);
    assert_eq!(
        (other.status, &*other.stderr),
        (2, "error: k.txt is neither a .cu nor a .ptx file\n")
    );
}
