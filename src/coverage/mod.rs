//! What a run reached: kernel lines, and operations by dtype and layout.
