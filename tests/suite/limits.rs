//! Files past the stated limits.
