//! How `exec` starts a program, and ends with it.

use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::process::Stdio;

use nix::sys::signal::{SigHandler, Signal, kill};
use nix::unistd::Pid;

use super::exec;
use crate::Output;

#[test]
fn a_program_can_link_the_libraries() {
    let folder = tempfile::tempdir().unwrap();
    let program = r#"
        unsafe extern "C" {
            safe fn cuDriverGetVersion(version: &mut i32) -> i32;
            safe fn cublasCreate_v2(handle: &mut usize) -> i32;
        }
        fn main() {
            let mut version = 0;
            print!("{} {} {version}", cuDriverGetVersion(&mut version), cublasCreate_v2(&mut 0));
        }"#;
    std::fs::write(folder.path().join("linked.rs"), program).unwrap();
    let script = "rustc linked.rs -lcuda -lcublas -lcublasLt -lcurand -lnvrtc -lcudart && ./linked";
    let output = Output::of(exec().args(["sh", "-c", script]).current_dir(&folder));
    assert_eq!(
        (output.status, &*output.stdout),
        (0, "0 0 13000"),
        "{output:?}"
    );
}

#[test]
fn signals_reach_the_program() {
    for signal in [Signal::SIGINT, Signal::SIGTERM] {
        let script = "trap 'exit 42' INT TERM; sleep 0.2; echo ready; while sleep 0.05; do :; done";
        let mut command = exec();
        // A background job inherits an ignored SIGINT, which a shell then cannot trap.
        // SAFETY: restoring a default disposition is safe between fork and exec.
        unsafe {
            command.pre_exec(move || {
                Ok(nix::sys::signal::signal(signal, SigHandler::SigDfl).map(drop)?)
            })
        };
        let mut child = command
            .args(["sh", "-c", script])
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        BufReader::new(child.stdout.take().unwrap())
            .read_line(&mut String::new())
            .unwrap();
        kill(Pid::from_raw(child.id() as i32), signal).unwrap();
        assert_eq!(child.wait().unwrap().code(), Some(42));
    }
}

#[test]
fn a_killed_program_has_the_status_that_a_shell_gives() {
    assert_eq!(
        Output::of(exec().args(["sh", "-c", "kill -TERM $$"])).status,
        143
    );
}

#[test]
fn a_broken_set_up_is_named() {
    let absent = Output::of(exec().arg("./absent"));
    assert!(
        absent.status == 2 && absent.stderr.starts_with("error: cannot run ./absent"),
        "{absent:?}"
    );
    let spaced = Output::of(exec().arg("true").env("XDG_CACHE_HOME", "/my cache"));
    assert!(
        spaced.status == 2 && spaced.stderr.contains("set XDG_CACHE_HOME"),
        "{spaced:?}"
    );
}
