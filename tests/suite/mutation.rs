//! `stridefuzz mutate`
