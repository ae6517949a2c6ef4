//! Catching a subject's panics quietly.

use std::cell::{Cell, RefCell};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

/// A panic in the subject.
#[derive(Clone, Debug)]
pub struct Panic {
    pub message: String,
    /// `file:line`, unless it began on another thread.
    pub location: Option<String>,
    /// The file of `location`, as the compiler recorded it.
    pub file: Option<String>,
}

thread_local! {
    static CATCHING: Cell<bool> = const { Cell::new(false) };
    static LOCATION: RefCell<Option<(String, u32)>> = const { RefCell::new(None) };
}

/// Runs `f`. A panic in it prints nothing; panics elsewhere keep the hook that they had.
pub fn catch<T>(f: impl FnOnce() -> T) -> Result<T, Panic> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let outer = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if CATCHING.get() {
                LOCATION.set(info.location().map(|at| (at.file().into(), at.line())));
            } else {
                outer(info);
            }
        }));
    });
    let outer = CATCHING.replace(true);
    let result = panic::catch_unwind(AssertUnwindSafe(f));
    CATCHING.set(outer);
    result.map_err(|payload| {
        let message = payload.downcast_ref::<String>().map(String::as_str);
        let message = message.or(payload.downcast_ref::<&str>().copied());
        let at = LOCATION.take();
        Panic {
            message: message.unwrap_or("a panic").into(),
            location: at
                .as_ref()
                .map(|(file, line)| crate::source::short_name(file, *line)),
            file: at.map(|(file, _)| file),
        }
    })
}
