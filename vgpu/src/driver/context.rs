//! Contexts, and which is current on each thread. They share the device's memory and its errors.

use std::cell::RefCell;
use std::collections::BTreeMap;

use super::pointers::{Host, Out};
use super::state::{Driver, Handle};
use super::status::{Error, Status, valid};
use super::stream::PRIORITIES;

const PRIMARY: Handle = 0x100;

/// By `CUlimit`: stack, `printf` buffer, heap, two of dynamic parallelism and two of the L2 cache.
const DEFAULT_LIMITS: [u64; 7] = [1024, 1 << 20, 8 << 20, 2, 2048, 64, 0];

/// Settings that a program can read back. None changes how a kernel runs.
pub struct Context {
    flags: u32,
    limits: [u64; 7],
    cache_config: u32,
}

impl Context {
    fn new(flags: u32) -> Self {
        Self {
            flags,
            limits: DEFAULT_LIMITS,
            cache_config: 0,
        }
    }

    fn limit(&mut self, which: usize) -> Status<&mut u64> {
        self.limits.get_mut(which).ok_or(Error::UnsupportedLimit)
    }
}

#[derive(Default)]
pub struct Contexts {
    initialized: bool,
    live: BTreeMap<Handle, Context>,
    primary_users: usize,
    primary_flags: u32,
}

thread_local! {
    /// The top is current. It is never dropped, since other destructors of the thread call in.
    static STACK: std::mem::ManuallyDrop<RefCell<Vec<Handle>>> =
        const { std::mem::ManuallyDrop::new(RefCell::new(Vec::new())) };
}

fn stack<T>(with: impl FnOnce(&mut Vec<Handle>) -> T) -> T {
    STACK.with(|stack| with(&mut stack.borrow_mut()))
}

pub fn current() -> Handle {
    stack(|stack| stack.last().copied().unwrap_or(0))
}

/// Only one way of waiting may be chosen.
fn check_flags(flags: u32) -> Status {
    valid(flags <= 0xff && (flags & 7).count_ones() <= 1)
}

impl Driver {
    pub fn initialized(&self) -> Status {
        self.contexts
            .initialized
            .then_some(())
            .ok_or(Error::NotInitialized)
    }

    /// The calling thread's context.
    pub fn context(&mut self) -> Status<&mut Context> {
        self.named_context(current())
    }

    fn named_context(&mut self, context: Handle) -> Status<&mut Context> {
        self.initialized()?;
        self.contexts
            .live
            .get_mut(&context)
            .ok_or(Error::InvalidContext)
    }

    /// Whether the calling thread can make things on the device.
    pub fn ready(&mut self) -> Status {
        self.context()?;
        self.healthy()
    }

    fn create_context(&mut self, out: Out<Handle>, flags: u32, ordinal: i32) -> Status {
        self.ordinal(ordinal).and(check_flags(flags))?;
        let context = self.new_handle();
        out.set(context)?;
        self.contexts.live.insert(context, Context::new(flags));
        stack(|stack| stack.push(context));
        Ok(())
    }

    /// A kernel's failure goes with the last context.
    fn destroy_context(&mut self, context: Handle) {
        self.contexts.live.remove(&context);
        self.sticky = self.sticky.filter(|_| !self.contexts.live.is_empty());
    }
}

api! { at_once:
    fn cuInit(flags: u32) |driver| valid(flags == 0).map(|()| driver.contexts.initialized = true);

    fn cuDevicePrimaryCtxRetain(context: Out<Handle>, ordinal: i32) |driver| {
        driver.ordinal(ordinal).and_then(|()| context.set(PRIMARY))?;
        let contexts = &mut driver.contexts;
        contexts.primary_users += 1;
        contexts.live.entry(PRIMARY).or_insert(Context::new(contexts.primary_flags));
        Ok(())
    };
    fn cuDevicePrimaryCtxRelease | cuDevicePrimaryCtxRelease_v2(ordinal: i32) |driver| {
        driver.ordinal(ordinal)?;
        driver.contexts.primary_users = driver.contexts.primary_users.checked_sub(1).ok_or(Error::InvalidContext)?;
        if driver.contexts.primary_users == 0 {
            driver.destroy_context(PRIMARY);
        }
        Ok(())
    };
    fn cuDevicePrimaryCtxReset | cuDevicePrimaryCtxReset_v2(ordinal: i32) |driver| {
        driver.ordinal(ordinal).map(|()| driver.destroy_context(PRIMARY))
    };
    fn cuDevicePrimaryCtxSetFlags | cuDevicePrimaryCtxSetFlags_v2(ordinal: i32, flags: u32) |driver| {
        driver.ordinal(ordinal).and(check_flags(flags))?;
        driver.contexts.primary_flags = flags;
        driver.contexts.live.entry(PRIMARY).and_modify(|context| context.flags = flags);
        Ok(())
    };
    fn cuDevicePrimaryCtxGetState(ordinal: i32, flags: Out<u32>, active: Out<i32>) |driver| {
        driver.ordinal(ordinal)?;
        flags.set(driver.contexts.primary_flags).and(active.set(driver.contexts.live.contains_key(&PRIMARY).into()))
    };

    fn cuCtxCreate_v2(context: Out<Handle>, flags: u32, ordinal: i32) |driver| driver.create_context(context, flags, ordinal);
    fn cuCtxCreate_v3(context: Out<Handle>, _affinities: Host<u8>, count: i32, flags: u32, ordinal: i32) |driver| {
        match count {
            0 => driver.create_context(context, flags, ordinal),
            _ => Err(driver.unsupported("cuCtxCreate with an affinity".into())),
        }
    };
    fn cuCtxCreate_v4(context: Out<Handle>, params: Host<[usize; 3]>, flags: u32, ordinal: i32) |driver| {
        match params.get().unwrap_or_default() {
            [0, _, 0] => driver.create_context(context, flags, ordinal),
            _ => Err(driver.unsupported("cuCtxCreate with an affinity or for graphics".into())),
        }
    };
    fn cuCtxDestroy_v2(context: Handle) |driver| {
        valid(context != 0)?;
        driver.named_context(if context == PRIMARY { 0 } else { context })?;
        driver.destroy_context(context);
        stack(|stack| stack.pop_if(|top| *top == context));
        Ok(())
    };

    fn cuCtxGetCurrent(context: Out<Handle>) |driver| driver.initialized().and_then(|()| context.set(current()));
    fn cuCtxSetCurrent(context: Handle) |driver| {
        driver.initialized()?;
        stack(|stack| {
            stack.pop();
            stack.extend((context != 0).then_some(context));
        });
        Ok(())
    };
    fn cuCtxPushCurrent_v2(context: Handle) |driver| {
        valid(context != 0).and(driver.named_context(context))?;
        stack(|stack| stack.push(context));
        Ok(())
    };
    fn cuCtxPopCurrent_v2(context: Out<Handle>) |driver| {
        driver.initialized()?;
        stack(Vec::pop).ok_or(Error::InvalidContext).map(|top| context.offer(top))
    };

    fn cuCtxGetDevice(ordinal: Out<i32>) |driver| driver.context().and_then(|_| ordinal.set(0));
    fn cuCtxGetDevice_v2(ordinal: Out<i32>, context: Handle) |driver| {
        driver.named_context(if context == 0 { current() } else { context }).and_then(|_| ordinal.set(0))
    };
    fn cuCtxGetApiVersion(_context: Handle, version: Out<u32>) |_| version.set(3020);
    fn cuCtxGetFlags(flags: Out<u32>) |driver| flags.set(driver.context()?.flags);
    fn cuCtxSetFlags(flags: u32) |driver| check_flags(flags).and(driver.context()).map(|context| context.flags = flags);
    fn cuCtxGetLimit(value: Out<u64>, which: u32) |driver| value.set(*driver.context()?.limit(which as usize)?);
    fn cuCtxSetLimit(which: u32, value: u64) |driver| driver.context()?.limit(which as usize).map(|limit| *limit = value);
    fn cuCtxGetCacheConfig(config: Out<u32>) |driver| config.set(driver.context()?.cache_config);
    fn cuCtxSetCacheConfig(config: u32) |driver| valid(config <= 3).and(driver.context()).map(|context| context.cache_config = config);
    fn cuCtxGetStreamPriorityRange(least: Out<i32>, greatest: Out<i32>) |driver| {
        driver.context()?;
        least.offer(*PRIORITIES.end());
        greatest.offer(*PRIORITIES.start());
        Ok(())
    };
}

api! { in_order:
    fn cuCtxSynchronize() |driver| driver.ready();
    fn cuCtxSynchronize_v2(_context: Handle) |driver| driver.healthy();
}
