//! Paths that survive a move: those from a case to its kernel file, and from PTX to its source.

use std::path::{Component, Path, PathBuf};

/// `path` from the current folder, if it lies under that.
pub fn for_display(path: &Path) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    path.strip_prefix(here)
        .unwrap_or(path)
        .display()
        .to_string()
}

/// The way from `folder` to the absolute `path`.
pub fn relative(path: &Path, folder: &Path) -> PathBuf {
    let folder = Path::new(".").join(folder).canonicalize().ok();
    folder
        .and_then(|folder| pathdiff::diff_paths(path, folder))
        .unwrap_or_else(|| path.into())
}

/// The file that `path` meant when it was written in `folder`. If either has moved since, that is
/// the longest end of the path that leads to a file from `folder`, from the current folder, or
/// from above one of them.
pub fn find(path: &Path, folder: &Path) -> Option<PathBuf> {
    let starts = [folder, Path::new("")].map(|start| {
        Path::new(".")
            .join(start)
            .canonicalize()
            .unwrap_or_default()
    });
    let names: Vec<_> = path
        .components()
        .filter(|part| matches!(part, Component::Normal(_)))
        .collect();
    let ends = (0..names.len()).map(|skipped| PathBuf::from_iter(&names[skipped..]));
    let moved = ends.flat_map(|end| {
        starts
            .iter()
            .flat_map(|start| start.ancestors())
            .map(move |start| start.join(&end))
    });
    std::iter::once(folder.join(path))
        .chain(moved)
        .find(|candidate| candidate.is_file())?
        .canonicalize()
        .ok()
}
