//! Joining the folders of several campaigns: one finding for each cause, and only the inputs that
//! add coverage.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Context, Result, bail, ensure};

use super::files::{visible_in, writable};
use super::saved::{Saved, is_same_finding, place};
use super::{Sandbox, Store, corpus, write_whole};
use crate::isolation::process::Event;
use crate::isolation::protocol::{Job, Reply, Request};
use crate::report::printable;
use crate::report::progress::say;

/// Merges `sources` into `out`, which keeps what it had. It goes on past a bad file, and gives the
/// error for each.
pub fn merge(sources: &[Store], out: &Store, sandbox: &mut Sandbox) -> Result<Vec<anyhow::Error>> {
    let targets = sandbox.targets()?;
    let mut errors = Vec::new();
    let mut kept = Vec::new();
    for store in [out].into_iter().chain(sources) {
        for path in store.saved_findings()? {
            match Saved::read(&path) {
                // Its way to a kernel file is spelt anew, like the others', in case either has moved.
                Ok(saved) if std::ptr::eq(store, out) => kept.push(Saved {
                    text: saved.moved_to(&out.findings()),
                    ..saved
                }),
                Ok(saved) => add_finding(&saved, &out.findings(), &mut kept)?,
                Err(error) => errors.push(error),
            }
        }
    }
    say(&format!("{:<13} {}\n", "findings", kept.len()));

    let stores = || [out].into_iter().chain(sources);
    let mut names = BTreeSet::new();
    for store in stores() {
        let mut folders = visible_in(&store.corpora())?;
        folders.retain(|folder| folder.is_dir());
        names.extend(
            folders
                .iter()
                .flat_map(|folder| Some(folder.file_name()?.to_owned())),
        );
    }
    for name in names {
        let folders: Vec<_> = stores().map(|store| store.corpora().join(&name)).collect();
        let target = targets
            .iter()
            .find(|target| out.corpus(target) == folders[0]);
        let summary = merge_corpus(&folders, target, sandbox)?;
        say(&format!(
            "{:<13} {summary}\n",
            printable(&name.to_string_lossy())
        ));
    }
    Ok(errors)
}

/// Of two files with one finding, the one that is further shrunk stays.
fn add_finding(saved: &Saved, folder: &Path, kept: &mut Vec<Saved>) -> Result<()> {
    let text = saved.moved_to(folder);
    let size = |saved: &Saved| (!saved.is_shrunk(), saved.case.to_string().len());
    match kept
        .iter_mut()
        .find(|old| is_same_finding(&old.text, &text))
    {
        Some(old) if size(saved) < size(old) => {
            write_whole(&old.path, text.as_bytes())?;
            *old = Saved::read(&old.path)?;
        }
        Some(_) => {}
        None => {
            let stem = saved.path.file_stem().unwrap_or_default().to_string_lossy();
            let numbered = stem
                .rsplit_once('-')
                .filter(|(_, end)| end.parse::<u32>().is_ok());
            let stem = numbered.map_or(&*stem, |(start, _)| start);
            kept.push(Saved::read(&place(folder, stem, &text, is_same_finding)?)?);
        }
    }
    Ok(())
}

/// Merges into the first folder. Nothing is deleted from it before all that stays is there.
fn merge_corpus(
    folders: &[PathBuf],
    target: Option<&String>,
    sandbox: &mut Sandbox,
) -> Result<String> {
    writable(&folders[0])?;
    let (before, all) = (
        corpus::list(&folders[..1])?,
        corpus::smallest_first(folders)?,
    );
    let inputs = match target {
        Some(target) => sift(folders, target, sandbox)?,
        None => all
            .iter()
            .map(|path| corpus::read(path))
            .collect::<Result<_>>()?,
    };
    let written = inputs.iter().map(|input| corpus::add(&folders[0], input));
    let written = written.collect::<Result<BTreeSet<_>>>()?;
    for path in before.iter().filter(|path| !written.contains(*path)) {
        fs::remove_file(path).with_context(|| format!("cannot remove {}", path.display()))?;
    }
    Ok(match target {
        Some(_) => format!("kept {} of {} inputs", written.len(), all.len()),
        None => format!(
            "kept all {} inputs; name its kernel file to prune them",
            written.len()
        ),
    })
}

/// The inputs that add coverage to smaller ones, and those that cost a worker.
fn sift(folders: &[PathBuf], target: &str, sandbox: &mut Sandbox) -> Result<Vec<Vec<u8>>> {
    let corpus = folders
        .iter()
        .map(|folder| Ok(std::path::absolute(folder)?.into()));
    let corpus: Vec<_> = corpus.collect::<Result<_>>()?;
    let (mut kept, mut done) = (Vec::new(), 0);
    loop {
        let mut worker = sandbox.take()?;
        worker.send(&Request::Fuzz(Box::new(Job {
            target: target.into(),
            corpus: corpus.clone(),
            sift: Some(done),
            cases: u64::MAX,
            ..Job::default()
        })));
        loop {
            match worker.next_event()? {
                Event::Reply(Reply::Kept(input)) => kept.push(input),
                Event::Reply(Reply::Done { .. }) => return Ok(kept),
                Event::Reply(Reply::Broken(why)) => bail!(why),
                Event::Reply(Reply::Worn | Reply::Bloated | Reply::Poisoned(_))
                | Event::Died(_) => break,
                Event::Silence if worker.is_stuck(sandbox.patience) => break,
                Event::Reply(_) | Event::Silence => {}
            }
        }
        let reached = worker.slot.resumed.load(Relaxed);
        ensure!(
            reached > done,
            "a worker was lost before its first input of {target}"
        );
        kept.extend(Some(worker.slot.input.get()).filter(|input| !input.is_empty()));
        done = reached;
    }
}
