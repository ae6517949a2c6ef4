//! Host functions. Those of all streams run in turn on one thread, as NVIDIA allows.

use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::mpsc::{Sender, channel};
use std::sync::{Condvar, LazyLock, Mutex};

use super::state::Handle;
use super::status::{Error, Status};

/// A place in the queue: how many host functions come before it.
pub type Ticket = u64;

static QUEUED: AtomicU64 = AtomicU64::new(0);
static FINISHED: AtomicU64 = AtomicU64::new(0);
static PROGRESS: (Mutex<()>, Condvar) = (Mutex::new(()), Condvar::new());

thread_local!(static RUNS_THEM: Cell<bool> = const { Cell::new(false) });

pub fn last() -> Ticket {
    QUEUED.load(SeqCst)
}

pub fn reached(ticket: Ticket) -> Status {
    (FINISHED.load(SeqCst) >= ticket)
        .then_some(())
        .ok_or(Error::NotReady)
}

/// The driver must not be locked: another thread's calls may be what a host function waits for.
pub fn wait_for(ticket: Ticket) -> Status {
    if reached(ticket).is_ok() {
        return Ok(());
    }
    if RUNS_THEM.get() {
        return Err(Error::NotPermitted);
    }
    let guard = PROGRESS.0.lock().expect("nothing panics while holding it");
    drop(PROGRESS.1.wait_while(guard, |()| reached(ticket).is_err()));
    Ok(())
}

fn queue(function: impl FnOnce() + Send + 'static) {
    type Job = Box<dyn FnOnce() + Send>;
    static THREAD: LazyLock<Sender<Job>> = LazyLock::new(|| {
        let (sender, jobs) = channel::<Job>();
        std::thread::spawn(move || {
            RUNS_THEM.set(true);
            for job in jobs {
                job();
                let _guard = PROGRESS.0.lock();
                FINISHED.fetch_add(1, SeqCst);
                PROGRESS.1.notify_all();
            }
        });
        sender
    });
    QUEUED.fetch_add(1, SeqCst);
    THREAD
        .send(Box::new(function))
        .expect("the thread never ends");
}

api! { at_once:
    fn cuLaunchHostFunc(stream: Handle, function: Option<extern "C" fn(usize)>, data: usize) |driver| {
        let function = function.ok_or(Error::InvalidValue)?;
        driver.stream(stream).and(driver.healthy()).map(|()| queue(move || function(data)))
    };
    fn cuStreamAddCallback(stream: Handle, function: Option<extern "C" fn(Handle, u32, usize)>, data: usize) |driver| {
        let (function, status) = (function.ok_or(Error::InvalidValue)?, driver.sticky.map_or(0, |error| error as u32));
        driver.stream(stream).map(|_| queue(move || function(stream, status, data)))
    };
}
