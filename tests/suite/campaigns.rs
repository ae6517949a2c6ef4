//! Campaigns on the built-in engine.
