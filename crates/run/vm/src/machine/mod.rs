//! Runs a verified image. The handlers do all but what needs the host, for which they come back here.

mod cpu;
mod memory;
mod os;
mod pages;
mod select;
mod steps;

use cerune_base::{StopCode, quota};
use cerune_host::Host;
use cerune_pir::abi::buffer;

use self::cpu::{Code, Exit, Thread};
use self::memory::Memory;
pub use self::os::Os;
use self::pages::{Pages, reserve};
use crate::{ARGUMENTS, Form, HostCall, Image, Inst, NO_SITE, Op, Verified};

const REGISTER_BYTES: usize = if cfg!(target_family = "wasm") { 128 << 20 } else { 256 << 20 };
/// Where address space is short. The chain of calls at an overflow must fit too.
const FEW_REGISTER_BYTES: usize = 16 << 20;
/// Far more than a diagnostic shows.
const MOST_MESSAGE_BYTES: u64 = 1 << 20;

/// Who tells of a stop. The numbers are what `cerune_os_stop` answers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reporting {
    /// The program writes the record and its place in the source.
    Full = 0,
    /// The program writes only the record.
    Record = 1,
    /// The caller of [`run`], who has the sources.
    Caller = 2,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    Exited(u8),
    /// Never under [`Reporting::Record`], which leaves the caller nothing to add.
    Stopped(Stop),
    /// The image did what no compiled program does, or there was no memory to start it in.
    Failed(String),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Stop {
    /// `None` for any record but `runtime-v1`.
    pub code: Option<StopCode>,
    pub site: u32,
    /// With a code, the program's message or the operands; without, the record as the program wrote it.
    pub text: String,
    /// Outermost first.
    pub calls: Vec<Call>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Call {
    pub function: u32,
    /// [`NO_SITE`] in bundled code.
    pub site: u32,
}

struct Stacks {
    registers: Pages,
    memory: Memory,
    /// How many bytes of the registers, and of the frames, calls may use so far. Neither passes its stack's size.
    paid: [usize; 2],
}

impl Stacks {
    /// The first piece of each is free, so that there is always room to report a stop.
    fn new(registers: Pages, memory: Memory) -> Self {
        let sizes = [registers.len(), memory.frames().count()];
        Self { registers, memory, paid: sizes.map(|size| size.min(cpu::STACK_PIECE)) }
    }
}

/// Calls `start`, each initializer, and `main`, until one of them ends the program.
pub fn run(verified: &Verified, host: &mut Host, reporting: Reporting) -> Ending {
    let image = verified.image();
    let words = || std::iter::once("cerune").chain(host.arguments.iter().map(String::as_str));
    let has_room = cfg!(target_family = "wasm") || reserve(4 * REGISTER_BYTES).is_ok();
    let register_bytes = if has_room { REGISTER_BYTES } else { FEW_REGISTER_BYTES };
    // The registers come first, since the memory takes whatever room there is.
    let prepared = reserve(register_bytes).ok().zip(Memory::new(image).ok()).and_then(|(registers, mut memory)| {
        Some(([words().count() as u64, memory.push_arguments(words())?], Stacks::new(registers, memory)))
    });
    let Some((arguments, mut stacks)) = prepared else {
        return Ending::Failed("there is no room for its memory".into());
    };

    let initializers = image.initializers.iter().map(|initializer| initializer.function);
    let entries: Vec<u32> = [image.stop, image.start].into_iter().chain(initializers).chain(image.main).collect();
    let (code, os) = (Code::new(verified, &entries), Os::new(host));
    let mut machine =
        BytecodeMachine { image, code: &code, entries: &entries, os, reporting, stop: None, initializer: None };
    for entry in 1..entries.len() {
        machine.initializer = entry.checked_sub(2).filter(|&position| position < image.initializers.len());
        if let Err(ending) = machine.enter(&mut stacks, entry, arguments) {
            return ending;
        }
    }
    Ending::Exited(0)
}

struct BytecodeMachine<'a, 'io> {
    image: &'a Image,
    code: &'a Code,
    /// The image's `stop` is the first.
    entries: &'a [u32],
    os: Os<'io>,
    reporting: Reporting,
    /// Once the program has begun to stop.
    stop: Option<Stop>,
    /// The one that is running.
    initializer: Option<usize>,
}

impl BytecodeMachine<'_, '_> {
    fn enter(&mut self, stacks: &mut Stacks, entry: usize, arguments: [u64; 2]) -> Result<(), Ending> {
        let mut thread = Thread::new(self.code, stacks, entry, arguments, self.image.state.into());
        let (code, site, text) = loop {
            let exit = thread.run(self.stop.is_none());
            let position = thread.trace().next().unwrap_or_default();
            let inst = self.inst(position);
            match exit {
                Exit::Pause | Exit::Returned => return Ok(()),
                Exit::Host => self.call_host(&mut thread, inst)?,
                Exit::Trap => return Err(self.failure(position, "trapped")),
                _ if entry == 0 => return Err(self.failure(position, "stopped while reporting a stop")),
                Exit::Stop => break failed_check(&mut thread, inst),
                Exit::Interrupted => {
                    let site = self.locate(position).map_or(NO_SITE, |(function, _)| function.site);
                    break (StopCode::LimitExceeded, site, String::new());
                }
                Exit::NoRoom => {
                    let site = self.image.functions[inst.k as usize].site;
                    break (StopCode::StackOverflow, if site == NO_SITE { inst.m } else { site }, String::new());
                }
            }
        };
        if let Some(blamed) = thread.memory().get(self.image.state.into(), 4).filter(|_| site != NO_SITE) {
            blamed.copy_from_slice(&site.to_le_bytes());
        }
        self.stop = Some(Stop { text, calls: self.calls(&thread), ..Stop::default() });
        // No call that is under way will go on, so `stop` gets the whole stack.
        self.enter(stacks, 0, [code as u64, 0])?;
        Err(Ending::Failed("its `stop` function returned".into()))
    }

    fn call_host(&mut self, thread: &mut Thread, inst: Inst) -> Result<(), Ending> {
        let call = HostCall::ALL[inst.k as usize];
        let mut arguments = [0; 4];
        for (argument, position) in arguments.iter_mut().zip(0..call.param_count()) {
            *argument = thread.register((inst.b + ARGUMENTS + position).into());
        }
        let [first, second, third, fourth] = arguments;
        let result = match (call, self.stop.as_mut().filter(|_| self.reporting == Reporting::Caller)) {
            (HostCall::Exit, _) => {
                let stop = self.stop.take().filter(|_| self.reporting != Reporting::Record);
                return Err(stop.map_or(Ending::Exited(first as u8), Ending::Stopped));
            }
            (HostCall::Stop, _) => {
                let mut stop =
                    self.stop.take().unwrap_or_else(|| Stop { calls: self.calls(thread), ..Stop::default() });
                (stop.code, stop.site) = (StopCode::ALL.get(first as usize).copied(), second as u32);
                stop.text += &text(thread, third, fourth);
                self.begin_report(stop) as u64
            }
            (HostCall::Write, Some(stop)) if first == os::STANDARD_ERROR => {
                stop.text += &text(thread, second, third);
                third
            }
            _ => self.os.call_in(call, arguments, thread.memory()).unwrap_or_else(|error| error as i64 as u64),
        };
        thread.resume(result);
        Ok(())
    }

    /// What the program is to write. A record without a code is needed even if the caller reports it.
    fn begin_report(&mut self, stop: Stop) -> Reporting {
        if let Some(position) = self.initializer {
            let line =
                format!("cerune: failed to initialize {}\n", self.image.initializers[position].name.escape_debug());
            _ = self.os.system.streams.write_error(line.as_bytes());
        }
        let needs_record = self.stop.insert(stop).code.is_none() && self.reporting == Reporting::Caller;
        if needs_record { Reporting::Record } else { self.reporting }
    }

    /// The function that a slot lies in, and its position there; `None` for the slots of the entry points.
    fn locate(&self, position: usize) -> Option<(&crate::Function, usize)> {
        let function = self.code.starts.partition_point(|&start| start <= position).checked_sub(1)?;
        Some((&self.image.functions[function], position - self.code.starts[function]))
    }

    fn inst(&self, position: usize) -> Inst {
        match self.locate(position) {
            Some((function, at)) => function.code[at],
            None => Inst { k: self.entries[position / 2] as i32, m: NO_SITE, ..Inst::of(Op::Call) },
        }
    }

    fn calls(&self, thread: &Thread) -> Vec<Call> {
        if self.reporting != Reporting::Caller || quota::spent() == Some(quota::Resource::Memory) {
            return Vec::new();
        }
        let insts = thread.trace().skip(1).map(|position| self.inst(position));
        let mut calls: Vec<Call> = insts.map(|call| Call { function: call.k as u32, site: call.m }).collect();
        calls.reverse();
        calls
    }

    fn failure(&self, position: usize, what: &str) -> Ending {
        Ending::Failed(match self.locate(position) {
            Some((function, at)) => format!("it {what}, at instruction {at} of `{}`", function.name),
            None => format!("it {what}"),
        })
    }
}

/// The code, the site and the operands of the check at which `thread` stands.
fn failed_check(thread: &mut Thread, inst: Inst) -> (StopCode, u32, String) {
    match inst.op.form() {
        Form::Binary => (StopCode::IntegerOverflow, inst.m, String::new()),
        Form::Index => {
            let index = if inst.is_immediate { inst.c } else { thread.register(inst.c) } as i64;
            let address = thread.register(inst.b.into()).wrapping_add(buffer::LENGTH as u64);
            let length =
                thread.memory().get(address, 8).and_then(|bytes| Some(i64::from_le_bytes(bytes.try_into().ok()?)));
            (StopCode::ArrayIndexOutOfBounds, inst.m, format!("index {index}, length {}", length.unwrap_or(0)))
        }
        _ => (StopCode::ALL[usize::from(inst.code)], inst.m, String::new()),
    }
}

fn text(thread: &mut Thread, start: u64, size: u64) -> String {
    String::from_utf8_lossy(thread.memory().get(start, size.min(MOST_MESSAGE_BYTES)).unwrap_or_default()).into_owned()
}
