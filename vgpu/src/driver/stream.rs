//! Streams and events.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::time::Instant;

use super::callbacks::{self, Ticket};
use super::context;
use super::pointers::Out;
use super::state::{Driver, Handle};
use super::status::{Error, Status, valid};

/// The lowest number is the most urgent.
pub const PRIORITIES: RangeInclusive<i32> = -5..=0;
/// The null stream, the legacy stream and the thread's own.
const DEFAULT_STREAMS: RangeInclusive<Handle> = 0..=2;

const EVENT_DISABLE_TIMING: u32 = 2;
const EVENT_INTERPROCESS: u32 = 4;

#[derive(Default)]
pub struct Streams {
    streams: BTreeMap<Handle, Stream>,
    events: BTreeMap<Handle, Event>,
}

#[derive(Clone, Copy)]
pub struct Stream {
    context: Handle,
    flags: u32,
    priority: i32,
}

struct Event {
    timed: bool,
    after: Ticket,
    recorded: Option<Instant>,
}

impl Driver {
    pub fn stream(&mut self, stream: Handle) -> Status<Stream> {
        if DEFAULT_STREAMS.contains(&stream) {
            self.context()?;
            return Ok(Stream {
                context: context::current(),
                flags: 0,
                priority: 0,
            });
        }
        self.streams
            .streams
            .get(&stream)
            .copied()
            .ok_or(Error::InvalidHandle)
    }

    fn create_stream(&mut self, out: Out<Handle>, flags: u32, priority: i32) -> Status {
        self.ready().and(valid(flags <= 1))?;
        let (handle, priority) = (
            self.new_handle(),
            priority.clamp(*PRIORITIES.start(), *PRIORITIES.end()),
        );
        out.set(handle)?;
        self.streams.streams.insert(
            handle,
            Stream {
                context: context::current(),
                flags,
                priority,
            },
        );
        Ok(())
    }

    fn event(&mut self, event: Handle) -> Status<&mut Event> {
        self.streams
            .events
            .get_mut(&event)
            .ok_or(Error::InvalidHandle)
    }

    /// When an event was recorded, by the host's clock.
    fn time_of(&mut self, event: Handle) -> Status<Instant> {
        let event = self.event(event)?;
        let time = event
            .recorded
            .filter(|_| event.timed)
            .ok_or(Error::InvalidHandle)?;
        callbacks::reached(event.after).map(|()| time)
    }
}

api! { at_once:
    fn cuStreamCreate(stream: Out<Handle>, flags: u32) |driver| driver.create_stream(stream, flags, 0);
    fn cuStreamCreateWithPriority(stream: Out<Handle>, flags: u32, priority: i32) |driver| driver.create_stream(stream, flags, priority);
    fn cuStreamDestroy_v2(stream: Handle) |driver| driver.streams.streams.remove(&stream).map(drop).ok_or(Error::InvalidHandle);
    fn cuStreamGetFlags(stream: Handle, flags: Out<u32>) |driver| flags.set(driver.stream(stream)?.flags);
    fn cuStreamGetPriority(stream: Handle, priority: Out<i32>) |driver| priority.set(driver.stream(stream)?.priority);
    fn cuStreamGetCtx(stream: Handle, context: Out<Handle>) |driver| context.set(driver.stream(stream)?.context);
    fn cuStreamGetDevice(stream: Handle, ordinal: Out<i32>) |driver| driver.stream(stream).and_then(|_| ordinal.set(0));
    fn cuStreamGetId(stream: Handle, id: Out<usize>) |driver| driver.stream(stream).and_then(|_| id.set(stream));
    fn cuStreamIsCapturing | cuStreamGetCaptureInfo | cuStreamGetCaptureInfo_v2 | cuStreamGetCaptureInfo_v3(
        stream: Handle, status: Out<u32>
    ) |driver| driver.stream(stream).and_then(|_| status.set(0));
    fn cuStreamQuery(stream: Handle) |driver| driver.stream(stream).and(driver.healthy()).and(callbacks::reached(callbacks::last()));
    fn cuStreamWaitEvent(stream: Handle, event: Handle, flags: u32) |driver| {
        driver.stream(stream).and(valid(flags <= 1)).and(driver.event(event)).map(drop)
    };

    fn cuEventCreate(event: Out<Handle>, flags: u32) |driver| {
        let timed = flags & EVENT_DISABLE_TIMING == 0;
        driver.ready().and(valid(flags <= 7 && !(timed && flags & EVENT_INTERPROCESS != 0)))?;
        let handle = driver.new_handle();
        event.set(handle)?;
        driver.streams.events.insert(handle, Event { timed, after: 0, recorded: None });
        Ok(())
    };
    fn cuEventDestroy_v2(event: Handle) |driver| driver.streams.events.remove(&event).map(drop).ok_or(Error::InvalidHandle);
    // A kernel's failure does not show here: on a card it would still be running.
    fn cuEventRecord | cuEventRecordWithFlags(event: Handle, stream: Handle) |driver| {
        let event = driver.stream(stream).and(driver.event(event))?;
        (event.after, event.recorded) = (callbacks::last(), Some(Instant::now()));
        Ok(())
    };
    fn cuEventQuery(event: Handle) |driver| callbacks::reached(driver.healthy().and(driver.event(event))?.after);
    fn cuEventElapsedTime | cuEventElapsedTime_v2(milliseconds: Out<f32>, start: Handle, end: Handle) |driver| {
        let (start, end) = (driver.time_of(start)?, driver.time_of(end)?);
        // One of the two differences is zero.
        milliseconds.set(1e3 * ((end - start).as_secs_f32() - (start - end).as_secs_f32()))
    };
}

api! { in_order:
    fn cuStreamSynchronize(stream: Handle) |driver| driver.stream(stream).and(driver.healthy());
}

/// Waits only for what came before the event: a later host function may be waiting for the caller.
#[unsafe(no_mangle)]
pub extern "C" fn cuEventSynchronize(event: Handle) -> u32 {
    let after = super::state::lock().event(event).map(|event| event.after);
    let waited = after.and_then(callbacks::wait_for);
    super::state::at_once(|driver| waited.and(driver.healthy()))
}
