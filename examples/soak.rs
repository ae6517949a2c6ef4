//! Fuzzes each array target on the engine, two at a time. Prints how many valid cases got a
//! verdict, and how many edges of the engine's kernels were reached. `ci/soak` runs it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::sync::Mutex;

use anyhow::{Context, Result, anyhow};
use clap::Parser;
use serde::Deserialize;
use stridefuzz::array::Target;
use stridefuzz::vgpu::{FeedbackHooks, KernelEdges, VirtualGpu};
use stridefuzz::{Device, Harness, builtin};
use strum::VariantArray;

/// The least share of verdicts on each target, and of edges on all, in percent.
const GOAL: f64 = 95.0;

/// Only the targets `collective` and `access_chain` can launch these modules.
const OTHER_FAMILIES: [&str; 2] = ["combine", "records"];

#[derive(Parser)]
struct Soak {
    /// The `stridefuzz` program
    program: PathBuf,
    /// For each target
    time: String,
    /// The folder for each target's report, corpus and findings
    out: PathBuf,
    /// The engine's PTX files
    modules: Vec<PathBuf>,
}

/// Part of what `fuzz --json` writes.
#[derive(Deserialize)]
struct Report {
    cases: usize,
    compared: usize,
    refused: usize,
    huge: usize,
    findings: Vec<serde_json::Value>,
}

fn percent(part: usize, whole: usize) -> f64 {
    100.0 * part as f64 / whole.max(1) as f64
}

fn main() -> Result<ExitCode> {
    let soak = Soak::parse();
    let queue = Mutex::new(Target::VARIANTS.iter());
    let next = || queue.lock().expect("no holder panics").next();
    let job = || std::iter::from_fn(next).try_for_each(|&target| soak.fuzz(target));
    std::thread::scope(|scope| {
        let other = scope.spawn(job);
        job().and(other.join().expect("a job does not panic"))
    })?;
    let met = [soak.print_verdicts()?, soak.print_edges()?];
    Ok(ExitCode::from(u8::from(met.contains(&false))))
}

impl Soak {
    fn report(&self, target: Target) -> PathBuf {
        self.out.join(format!("{target}.json"))
    }

    fn fuzz(&self, target: Target) -> Result<()> {
        let status = Command::new(&self.program)
            .args(["fuzz", &target.to_string(), "--time", &self.time])
            .args(["--jobs", "1", "--out"])
            .arg(&self.out)
            .arg("--json")
            .arg(self.report(target))
            .stdin(Stdio::null())
            .status()
            .with_context(|| format!("cannot start {}", self.program.display()))?;
        // The report tells of findings, and of what went unchecked.
        anyhow::ensure!(
            matches!(status.code(), Some(0 | 1 | 3)),
            "fuzzing {target} failed: {status}"
        );
        Ok(())
    }

    /// A case without a verdict counts as valid, so the shares are lower bounds.
    fn print_verdicts(&self) -> Result<bool> {
        println!("\ntarget       valid cases    huge  with a verdict  findings");
        let mut met = true;
        for &target in Target::VARIANTS {
            let report: Report = serde_json::from_slice(&fs::read(self.report(target))?)?;
            let valid = report.cases - report.refused;
            let share = percent(report.compared - report.refused, valid);
            let (huge, findings) = (report.huge, report.findings.len());
            println!("{target:<12}{valid:>12}{huge:>8}{share:>15.2}%{findings:>10}");
            met &= share >= GOAL && findings == 0;
        }
        Ok(met)
    }

    /// libFuzzer keeps each input that reaches a new edge, so the corpora reach what the runs did.
    fn replay_corpora(&self) -> Result<&'static VirtualGpu> {
        extern "C" fn register_counters(_: *mut u8, _: usize) {}
        extern "C" fn compare(_: u32, _: u8, _: u64, _: u64) {}
        let gpu = VirtualGpu::load()?;
        let mut harness =
            Harness::open(Device::Virtual, builtin::attach).map_err(|e| anyhow!(e))?;
        gpu.set_feedback(FeedbackHooks {
            register_counters,
            compare,
        });
        for target in Target::VARIANTS.iter().map(Target::to_string) {
            for file in fs::read_dir(self.out.join("corpus").join(&target))? {
                if let Some(case) = harness.generate(&target, &fs::read(file?.path())?) {
                    harness.check(&case);
                }
            }
        }
        Ok(gpu)
    }

    fn print_edges(&self) -> Result<bool> {
        let gpu = self.replay_corpora()?;
        let (mut all, mut of_arrays, mut listing) = ([0; 2], [0; 2], String::new());
        println!("\nmodule               reached   edges    share");
        for path in &self.modules {
            let kernels = gpu
                .edges(&fs::read_to_string(path)?)
                .map_err(|(line, why)| anyhow!("{}, line {line}: {why}", path.display()))?;
            let edges = || kernels.iter().flat_map(|kernel| &kernel.edges);
            let counts = [edges().filter(|edge| edge.reached).count(), edges().count()];
            let name = path.file_stem().unwrap_or_default().to_string_lossy();
            print_share(&name, counts);
            all = [0, 1].map(|i| all[i] + counts[i]);
            if !OTHER_FAMILIES.contains(&&*name) {
                of_arrays = [0, 1].map(|i| of_arrays[i] + counts[i]);
            }
            listing.extend(kernels.iter().map(unreached));
        }
        print_share("all kernels", all);
        print_share("array kernels", of_arrays);
        let path = self.out.join("unreached.txt");
        fs::write(&path, listing)?;
        println!("\nThe other edges are listed in {}", path.display());
        Ok(percent(of_arrays[0], of_arrays[1]) >= GOAL)
    }
}

fn print_share(name: &str, [reached, edges]: [usize; 2]) {
    let share = percent(reached, edges);
    println!("{name:<20}{reached:>8}{edges:>8}{share:>8.2}%");
}

/// A line for each source line of the kernel that has unreached edges, with their PTX lines.
fn unreached(KernelEdges { name, edges }: &KernelEdges) -> String {
    if !edges.iter().any(|edge| edge.reached) {
        return format!("{name}\tnever launched\t{}\n", edges.len());
    }
    let mut places = BTreeMap::<_, Vec<_>>::new();
    for edge in edges.iter().filter(|edge| !edge.reached) {
        let place = edge.source.as_ref().map_or(("?".into(), 0), |source| {
            let file = Path::new(&source.file).file_name().unwrap_or_default();
            (file.to_string_lossy(), source.line)
        });
        let way = if edge.taken { "taken" } else { "not taken" };
        let ways = places.entry(place).or_default();
        ways.push(format!("{} {way}", edge.ptx_line));
    }
    let line = |((file, line), ways): ((_, _), Vec<_>)| {
        let count = ways.len();
        format!("{name}\t{file}:{line}\t{count}\tPTX {}\n", ways.join(", "))
    };
    places.into_iter().map(line).collect()
}
