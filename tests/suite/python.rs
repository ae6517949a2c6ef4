//! `--python`
