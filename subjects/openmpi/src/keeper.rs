//! The process that owns `mpirun` and its folder. It waits for its input to close, which happens
//! however the session's process ends, and then leaves nothing behind.

use std::ffi::OsStr;
use std::fs::File;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};

use crate::protocol::LOG;
use crate::{LAUNCHER, Result, rank};

/// The argument that makes this program a keeper.
pub const PART: &str = "--keep-mpirun";

const SETTINGS: [(&str, &str); 10] = [
    // These keep everything on this machine.
    ("pml", "ob1"),
    ("btl", "self,vader"),
    ("oob_tcp_if_include", "lo"),
    ("plm", "isolated"),
    ("ras", "^gridengine,slurm,tm"),
    ("mpi_yield_when_idle", "1"),
    // Containers forbid reading another process's memory.
    ("btl_vader_single_copy_mechanism", "none"),
    // No collective uses these, and loading them slows every restart.
    ("osc", "sm"),
    ("io", "ompio"),
    ("mtl", "^ofi,psm,psm2"),
];

/// Prints the folder's path, and starts `mpirun` once a line comes back.
pub fn keep(ranks: &OsStr) -> Result<()> {
    // Out of reach of a signal to the worker's group. And Linux schedules a session as one unit, so
    // a waiting rank yields to the other ranks, not to whatever else the machine runs.
    nix::unistd::setsid()?;
    nix::sys::prctl::set_child_subreaper(true)?;
    let private = std::fs::Permissions::from_mode(0o700);
    let folder = tempfile::Builder::new()
        .prefix("stridefuzz-mpi-")
        .permissions(private)
        .tempdir()?;
    let log = File::options()
        .create(true)
        .append(true)
        .open(folder.path().join(LOG))?;
    std::io::stdout().write_all(&[folder.path().as_os_str().as_bytes(), b"\n"].concat())?;
    if std::io::stdin().read_line(&mut String::new())? == 0 {
        return Ok(());
    }

    let mut command = Command::new(std::env::var_os(LAUNCHER).ok_or("no mpirun is named")?);
    command
        .args([
            "--oversubscribe",
            "--bind-to",
            "none",
            "--allow-run-as-root",
            "-n",
        ])
        .arg(ranks);
    for (name, value) in SETTINGS {
        command.args(["--mca", name, value]);
    }
    for name in ["orte_tmpdir_base", "btl_vader_backing_directory"] {
        command.args(["--mca", name]).arg(folder.path());
    }
    // By way of /proc, so that rebuilding the program does not end a campaign.
    command
        .arg(format!("/proc/{}/exe", std::process::id()))
        .arg(rank::PART)
        .arg(folder.path());
    // Probing for PCI devices and GPUs takes longer than the rest of the start.
    command
        .env("HWLOC_PLUGINS_PATH", "")
        .env("HWLOC_COMPONENTS", "-pci,-opencl,-gl,-linuxio");
    let mut mpirun = command
        .stdin(Stdio::null())
        .stdout(log.try_clone()?)
        .stderr(log)
        .spawn()?;
    let process = nix::unistd::Pid::from_raw(mpirun.id() as i32);
    // The session learns of an early end from the close of this output.
    std::thread::spawn(move || {
        use nix::sys::wait::{Id, WaitPidFlag, waitid};
        let _ = waitid(
            Id::Pid(process),
            WaitPidFlag::WEXITED | WaitPidFlag::WNOWAIT,
        );
        let _ = nix::unistd::close(1);
    });

    let _ = std::io::copy(&mut std::io::stdin(), &mut std::io::sink());
    mpirun.kill()?;
    mpirun.wait()?;
    // The ranks die with their parent, and are this process's to reap.
    while nix::sys::wait::wait().is_ok() {}
    Ok(folder.close()?)
}
