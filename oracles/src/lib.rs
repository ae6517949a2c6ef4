//! Fuzzing cases, their text form and their right answers.
