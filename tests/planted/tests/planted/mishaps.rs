//! Nothing is lost or corrupt, and no worker is left, whatever befalls a campaign.

use std::collections::BTreeSet;
use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use stridefuzz::entropy::hash;

use crate::{PLANTED, Run};

const TWO_BUGS: &str = "strided:segfaults-and-merges";

/// A campaign that goes on until it is stopped.
struct Endless<'a> {
    run: &'a Run,
    supervisor: Child,
}

impl<'a> Endless<'a> {
    fn start(run: &'a Run, seed: u64) -> Self {
        Self::on("reshape", run, seed)
    }

    fn on(target: &str, run: &'a Run, seed: u64) -> Self {
        let mut supervisor = (run.command(PLANTED))
            .args([
                "fuzz",
                target,
                "--time",
                "1h",
                "--jobs",
                "2",
                "--json",
                "report.json",
            ])
            .args(["--seed", &seed.to_string()])
            .stdout(fs::File::create(run.folder.path().join("stdout")).unwrap())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let mut line = String::new();
        BufReader::new(supervisor.stderr.take().unwrap())
            .read_line(&mut line)
            .unwrap();
        assert!(line.starts_with("fuzzing"), "{line}");
        Self { run, supervisor }
    }

    /// Only this test's processes work in its folder.
    fn processes(&self) -> Vec<u32> {
        let folder = self.run.folder.path().canonicalize().unwrap();
        let ids = fs::read_dir("/proc").unwrap().flatten();
        ids.filter(|entry| fs::read_link(entry.path().join("cwd")).is_ok_and(|cwd| cwd == folder))
            .flat_map(|entry| entry.file_name().to_string_lossy().parse())
            .collect()
    }

    /// Gives the exit status, once nothing that the campaign started is left.
    fn stop(mut self, name: &str) -> Option<i32> {
        assert!(signal(name, self.supervisor.id()));
        let status = self.supervisor.wait().unwrap();
        wait_until("the workers end", || self.processes().is_empty());
        status.code()
    }
}

impl Drop for Endless<'_> {
    fn drop(&mut self) {
        let _ = (self.supervisor.kill(), self.supervisor.wait());
    }
}

fn signal(name: &str, process: u32) -> bool {
    let arguments = ["-c", "kill -$0 $1", name, &process.to_string()];
    Command::new("sh")
        .args(arguments)
        .output()
        .unwrap()
        .status
        .success()
}

fn wait_until(what: &str, mut is_so: impl FnMut() -> bool) {
    let began = Instant::now();
    while !is_so() {
        assert!(
            began.elapsed().as_secs() < 300,
            "gave up waiting until {what}"
        );
        std::thread::sleep(Duration::from_millis(5));
    }
}

fn dice(seed: u64) -> u64 {
    hash(&seed.to_le_bytes())
}

fn pause(seed: u64) {
    std::thread::sleep(Duration::from_micros(dice(seed) % 150_000));
}

/// Checks that every file is whole and that no cause has two. Gives the files' names.
fn intact(run: &Run) -> BTreeSet<String> {
    let mut causes = BTreeSet::new();
    let findings = run.files("stridefuzz-out/findings");
    for (name, text) in &findings {
        let text = String::from_utf8_lossy(text);
        assert!(text.parse::<stridefuzz::Case>().is_ok(), "{name}: {text}");
        assert!(text.ends_with("shrunk\n"), "{name}: {text}");
        let cause = text.lines().find(|line| line.starts_with("# cause"));
        assert!(causes.insert(cause.unwrap().to_owned()), "{name}: {text}");
    }
    let inputs = run.files("stridefuzz-out/corpus/reshape");
    for (name, input) in &inputs {
        assert_eq!(*name, format!("{:016x}", hash(input)));
    }
    findings.into_keys().chain(inputs.into_keys()).collect()
}

#[test]
fn a_killed_supervisor_loses_nothing_and_leaves_no_worker() {
    let mut run = Run::new(TWO_BUGS);
    let mut before = BTreeSet::new();
    for seed in 0..12 {
        let campaign = Endless::start(&run, seed);
        pause(seed);
        assert_eq!(campaign.stop("KILL"), None);
        let after = intact(&run);
        assert!(after.is_superset(&before));
        before = after;
    }
    run.with_report(&["fuzz", "reshape", "--cases", "5000", "--seed", "1"]);
    assert_eq!(run.kinds(), ["crash", "wrong-shape"], "{}", run.stdout);
    assert!(intact(&run).is_superset(&before));
    assert_eq!(run.files("stridefuzz-out/findings").len(), 2);
}

#[test]
fn killed_workers_are_no_finding_and_an_interrupted_run_is_no_pass() {
    for seed in 0..4 {
        let run = Run::new("strided:none");
        let campaign = Endless::start(&run, seed);
        for seed in 3 * seed..3 * seed + 3 {
            pause(seed);
            wait_until("a worker is killed", || {
                let mut workers = campaign.processes();
                workers.retain(|&id| id != campaign.supervisor.id());
                let chosen = (dice(seed) as usize).checked_rem(workers.len());
                chosen.is_some_and(|chosen| signal("KILL", workers[chosen]))
            });
        }
        wait_until("workers are at work", || !intact(&run).is_empty());
        assert_eq!(campaign.stop("INT"), Some(3));
        let report = run.read_report();
        assert_eq!(
            report["unchecked"],
            serde_json::json!(["not checked: the run was interrupted"])
        );
        assert!(run.files("stridefuzz-out/findings").is_empty(), "{report}");
    }
}

#[test]
fn an_interrupt_reports_every_finding_that_was_saved() {
    for (seed, name) in [(0, "INT"), (1, "INT"), (2, "TERM")] {
        let run = Run::new(TWO_BUGS);
        let campaign = Endless::start(&run, seed);
        wait_until("a finding is saved", || {
            !run.files("stridefuzz-out/findings").is_empty()
        });
        pause(seed);
        assert_eq!(campaign.stop(name), Some(1));
        intact(&run);
        assert_eq!(
            run.read_report()["findings"].as_array().unwrap().len(),
            run.files("stridefuzz-out/findings").len()
        );
    }
}

#[test]
fn two_campaigns_share_a_folder() {
    let run = Run::new(TWO_BUGS);
    std::thread::scope(|scope| {
        for _ in 0..2 {
            // With one seed, they reach for the same files at the same time.
            scope.spawn(|| {
                let (status, output) =
                    run.again(&["fuzz", "reshape", "--cases", "5000", "--seed", "1"]);
                assert!(status == 1 && output.contains("2 findings"), "{output}");
            });
        }
    });
    intact(&run);
    assert_eq!(run.files("stridefuzz-out/findings").len(), 2);
}

#[test]
fn a_read_only_folder_is_refused_and_left_as_it_was() {
    let run = Run::fuzz("strided:merges-any-axes", "reshape", 2000);
    let before = intact(&run);
    for folder in ["stridefuzz-out/findings", "stridefuzz-out/corpus/reshape"] {
        let path = run.folder.path().join(folder);
        let set_mode = |mode| fs::set_permissions(&path, fs::Permissions::from_mode(mode)).unwrap();
        set_mode(0o555);
        // Root may write anywhere until it gives up that right.
        let is_root = path.metadata().unwrap().uid() == 0;
        let mut command = run.command(if is_root { "setpriv" } else { "env" });
        command.args(is_root.then_some("--bounding-set=-dac_override"));
        let (status, output) = crate::output(command.args([PLANTED, "fuzz", "reshape"]));
        let old = format!("{folder}/{}", run.files(folder).keys().next().unwrap());
        let (_, refusal) = crate::output(command.args(["--out", "other", "--json", &old]));
        set_mode(0o755);
        assert!(
            refusal.starts_with(&format!("error: cannot write {old}")),
            "{refusal}"
        );
        assert!(
            status == 2 && output.contains(&format!("cannot write to {folder}")),
            "{output}"
        );
        assert_eq!(intact(&run), before);
    }
}

#[test]
#[ignore = "needs user namespaces, to mount a small disk"]
fn a_full_disk_is_an_error_that_costs_no_finding() {
    const SCRIPT: &str = r#"
        mkdir disk && mount -t tmpfs -o size=2m none disk && cp -r stridefuzz-out disk/out || exit 9
        cat /dev/zero > disk/filler
        PLANTED=negate:tail_over_read "$0" fuzz elementwise --cases 500 --seed 1 --out disk/out
        echo "status $?"
        "$0" fuzz reshape --cases 5000 --seed 2 --out disk/out
        echo "status $?"
        rm -r stridefuzz-out && cp -r disk/out stridefuzz-out"#;
    let run = Run::fuzz("strided:merges-any-axes", "reshape", 500);
    let before = intact(&run);
    let (status, output) = crate::output(
        run.command("unshare")
            .args(["-Urm", "sh", "-c", SCRIPT, PLANTED]),
    );
    assert!(
        status == 0 && output.matches("status 2").count() == 2,
        "{output}"
    );
    for text in [
        "could not be saved:\nstridefuzz 1 array\na = input(",
        "\nwrong-shape: reshape gives a view",
        "cannot write disk/out/findings/negative-out-of-bounds.case: No space left",
        "cannot write disk/out/corpus/reshape/",
    ] {
        assert!(output.contains(text), "{text}\n{output}");
    }
    assert_eq!(intact(&run), before);
}

#[test]
fn a_subject_that_leaks_is_restarted() {
    let run = Run::fuzz("unruly:leaks", "reshape", 140);
    assert!(
        run.status == 0 && run.stdout.contains("memory kept growing"),
        "{}",
        run.stdout
    );
    assert_eq!(run.report["compared"], 140);
}

#[test]
fn a_lock_that_an_earlier_case_poisoned_is_no_finding() {
    let run = Run::fuzz("unruly:poisons", "reshape", 100);
    assert_eq!(
        (run.status, &run.report["compared"]),
        (0, &100.into()),
        "{}",
        run.stdout
    );
    for number in 0..30 {
        run.write(
            &format!("stridefuzz-out/findings/{number}.case"),
            "stridefuzz 1 array\ntranspose(input(f32, [2, 3]))",
        );
    }
    let (status, output) = run.again(&["replay", "stridefuzz-out/findings"]);
    assert_eq!(status, 0, "{output}");
}

#[test]
fn a_huge_case_does_not_get_a_gigabyte() {
    let run = Run::new("negate:hoards");
    let campaign = Endless::on("elementwise", &run, 0);
    let read = |file| fs::read_to_string(run.folder.path().join(file)).unwrap_or_default();
    wait_until("the hoarder is gone", || {
        read("ready")
            .parse()
            .is_ok_and(|id| !campaign.processes().contains(&id))
    });
    assert_eq!(campaign.stop("INT"), Some(3));
    assert!(
        read("stdout").contains("too much host memory for a huge case"),
        "{}",
        read("stdout")
    );
}

#[test]
fn what_a_subject_prints_is_neither_shown_nor_kept() {
    let run = Run::fuzz("unruly:chatters", "reshape", 1000);
    assert!(
        run.status == 0 && !run.stdout.contains("noise"),
        "{}",
        run.stdout
    );

    let run = Run::new("unruly:prints-for-ever");
    let campaign = Endless::start(&run, 0);
    wait_until("300 MB are printed", || {
        run.folder.path().join("ready").exists()
    });
    let status = fs::read_to_string(format!("/proc/{}/status", campaign.supervisor.id())).unwrap();
    let peak = status
        .split("VmHWM:")
        .nth(1)
        .unwrap()
        .split_whitespace()
        .next();
    assert!(peak.unwrap().parse::<u32>().unwrap() < 100_000, "{status}");
    // On a slow machine it may have been found to hang by now.
    assert!(matches!(campaign.stop("INT"), Some(1 | 3)));
}

#[test]
fn a_subject_that_never_returns_ends_with_its_supervisor_and_so_does_its_child() {
    for name in ["KILL", "INT"] {
        let run = Run::new("unruly:waits-for-ever");
        let campaign = Endless::start(&run, 0);
        wait_until("the child runs", || {
            run.folder.path().join("ready").exists()
        });
        assert!(campaign.processes().len() >= 3);
        assert_ne!(campaign.stop(name), Some(0));
    }
}

#[test]
fn an_interrupted_replay_writes_its_report() {
    let run = Run::new("unruly:waits-for-a-test");
    run.write(
        "a.case",
        "stridefuzz 1 array\ntranspose(input(f32, [2, 3]))",
    );
    let mut command = run.command(PLANTED);
    command.args(["replay", "a.case", "a.case", "--json", "report.json"]);
    let mut replay = command.stdout(Stdio::null()).spawn().unwrap();
    let ready = run.folder.path().join("ready");
    wait_until("the case runs", || ready.exists());
    assert!(signal("INT", replay.id()));
    wait_until("the replay ends", || {
        std::thread::sleep(Duration::from_millis(500));
        let _ = fs::remove_file(&ready);
        replay.try_wait().unwrap().is_some()
    });
    assert_eq!(replay.wait().unwrap().code(), Some(3));
    assert!(
        run.read_report()["unchecked"]
            .to_string()
            .contains("interrupted")
    );
}

#[test]
fn a_subject_that_only_refuses_is_no_pass() {
    let run = Run::fuzz("unruly:only-refuses", "reshape", 1000);
    assert!(
        run.status == 3 && run.stdout.contains("was a refusal"),
        "{}",
        run.stdout
    );
}
