//! Subjects that follow the Python array API standard.
