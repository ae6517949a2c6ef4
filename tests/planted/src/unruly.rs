//! A sound array library that abuses its process.

use std::hint::black_box;
use std::process::Command;
use std::sync::Mutex;

use stridefuzz::array::{Host, Layout, Op, Subject};
use stridefuzz::{SubjectError, Unsupported};

use crate::strided::{Bug, Strided, Tensor};

pub struct Unruly {
    library: Strided,
    vice: fn(usize),
    calls: usize,
    /// Whether it says that it lacks whatever it does not refuse.
    lacks_all: bool,
}

/// Tells a test that the subject has reached the state that it waits for.
fn signal_test() {
    std::fs::write("ready", "").unwrap();
}

impl Unruly {
    pub fn named(name: &str) -> Option<Self> {
        let vice: fn(usize) = match name {
            "leaks" => |calls| {
                assert!(calls < 120, "this process has leaked a gigabyte");
                black_box(vec![1u8; 8 << 20].leak());
            },
            "chatters" => |_| println!("{}", "noise ".repeat(2000)),
            "prints-for-ever" => |_| {
                let line = "noise ".repeat(10_000);
                (0..5000).for_each(|_| println!("{line}"));
                signal_test();
                loop {
                    println!("{line}");
                }
            },
            "waits-for-ever" => |_| {
                let mut child = Command::new("sleep").arg("600").spawn().unwrap();
                signal_test();
                child.wait().unwrap();
            },
            "poisons" => |calls| {
                static LOCK: Mutex<()> = Mutex::new(());
                let guard = LOCK.lock().unwrap();
                if calls == 20 {
                    let _ = std::panic::catch_unwind(move || {
                        let _held = guard;
                        panic!("a refusal")
                    });
                }
            },
            "waits-for-a-test" => |_| {
                signal_test();
                while std::path::Path::new("ready").exists() {
                    std::thread::sleep(std::time::Duration::from_millis(5));
                }
            },
            "only-refuses" => |_| {},
            "tires" => |calls| assert!(calls != 50, "the fiftieth call fails"),
            _ => return None,
        };
        Some(Self {
            library: Strided(Bug::None),
            vice,
            calls: 0,
            lacks_all: name == "only-refuses",
        })
    }
}

impl Subject for Unruly {
    type Tensor = Tensor;

    fn supports(&self, op: &Op, operands: &[&Layout]) -> bool {
        self.library.supports(op, operands)
    }

    fn upload(&mut self, host: &Host) -> Result<Tensor, SubjectError> {
        self.calls += 1;
        (self.vice)(self.calls);
        self.library.upload(host)
    }

    fn apply(&mut self, op: &Op, x: &[&Tensor]) -> Result<Tensor, SubjectError> {
        let result = self.library.apply(op, x);
        match self.lacks_all && matches!(op, Op::Reshape(_)) {
            true => Err(Unsupported("valid requests".into()).into()),
            false => result,
        }
    }

    fn download(&mut self, x: &Tensor) -> Result<Host, SubjectError> {
        self.library.download(x)
    }
}
