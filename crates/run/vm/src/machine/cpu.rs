//! Threaded code and the state that runs it: all of the machine that is unsafe.
//!
//! Invariants, which [`Verified`] and [`Code::new`] establish:
//! - A slot's handler was made for its instruction, and gives this module no register or target but the slot's own.
//! - The window lies within the register stack, since [`Cpu::call`] checks that. The word below it links to the
//!   calling slot, and no instruction can name it.
//! - An address is masked into memory, which has some bytes to spare at its end.
//!
//! A handler ends by calling the next one, which an optimizing build makes a jump. Nothing rests on that: after so many
//! jumps a handler returns to [`Thread::run`], and in a debug build it always does.
#![allow(unsafe_code)]

use cerune_base::quota;

use super::Stacks;
use super::memory::SPARE_BYTES;
use crate::Verified;

/// WebAssembly makes no jump of a call, and has little stack, so there every step takes fuel.
const NESTS: bool = cfg!(target_family = "wasm");
/// Taken jumps between two returns to [`Thread::run`].
const FUEL: usize = if NESTS { 16 } else { 2048 };
/// Each stack is taken from the quota in pieces of this size.
pub(super) const STACK_PIECE: usize = 256 << 10;
const WORD: usize = size_of::<u64>();

pub(super) type Handler = fn(*const Slot, *mut u64, *mut u8, usize, usize, &mut Shared) -> Exit;

/// An instruction, ready to run. A target is the address of a slot, in [`Slot::wide`].
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Slot {
    pub handler: Handler,
    pub a: u32,
    pub b: u32,
    pub c: u64,
    pub k: i32,
    pub m: u32,
}

impl Slot {
    /// `k` and `m` as one word.
    #[inline(always)]
    pub fn wide(self) -> u64 {
        u64::from(self.m) << 32 | u64::from(self.k as u32)
    }

    pub fn with_wide(self, word: u64) -> Self {
        Self { k: word as i32, m: (word >> 32) as u32, ..self }
    }
}

/// Why the handlers have handed back control. The current slot is the one that says so.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Exit {
    Pause,
    Returned,
    Stop,
    NoRoom,
    Host,
    Trap,
    /// The process's quota is spent.
    Interrupted,
}

pub(super) enum Flow {
    Next,
    /// The current slot has been set.
    Jumped,
    Exit(Exit),
}

/// What one slot does; or several in a row, after which the last is the current one.
pub(super) trait Step {
    fn run(cpu: &mut Cpu) -> Flow;
}

/// What handlers keep in memory.
pub(super) struct Shared {
    slot: *const Slot,
    window: *mut u64,
    registers_end: usize,
    frames_start: u64,
    pub state: u64,
}

pub(super) struct Cpu<'a> {
    slot: *const Slot,
    window: *mut u64,
    memory: *mut u8,
    mask: usize,
    pub shared: &'a mut Shared,
}

pub(super) fn handler<S: Step>(
    slot: *const Slot,
    window: *mut u64,
    memory: *mut u8,
    mask: usize,
    mut fuel: usize,
    shared: &mut Shared,
) -> Exit {
    let mut cpu = Cpu { slot, window, memory, mask, shared };
    match S::run(&mut cpu) {
        Flow::Next => {
            cpu.advance();
            fuel -= usize::from(NESTS);
            if NESTS && fuel == 0 { cpu.leave(Exit::Pause) } else { cpu.proceed(fuel) }
        }
        Flow::Jumped => {
            fuel -= 1;
            if fuel == 0 { cpu.leave(Exit::Pause) } else { cpu.proceed(fuel) }
        }
        Flow::Exit(exit) => cpu.leave(exit),
    }
}

impl Cpu<'_> {
    #[inline(always)]
    fn proceed(self, fuel: usize) -> Exit {
        if cfg!(debug_assertions) {
            return self.leave(Exit::Pause);
        }
        (self.slot().handler)(self.slot, self.window, self.memory, self.mask, fuel, self.shared)
    }

    #[inline(always)]
    fn leave(self, exit: Exit) -> Exit {
        std::hint::cold_path();
        (self.shared.slot, self.shared.window) = (self.slot, self.window);
        exit
    }

    #[inline(always)]
    pub fn slot(&self) -> Slot {
        // SAFETY: control never leaves the code.
        unsafe { *self.slot }
    }

    #[inline(always)]
    pub fn advance(&mut self) {
        self.slot = self.slot.wrapping_add(1);
    }

    /// To the target of the current slot, or of the one that lies `ahead` of it.
    #[inline(always)]
    pub fn jump(&mut self, ahead: usize) -> Flow {
        self.slot = self.slot.wrapping_add(ahead);
        self.slot = std::ptr::with_exposed_provenance(self.slot().wide() as usize);
        Flow::Jumped
    }

    #[inline(always)]
    pub fn get(&self, register: impl Into<u64>) -> u64 {
        // SAFETY: the register lies in the window.
        unsafe { *self.window.add(register.into() as usize) }
    }

    #[inline(always)]
    pub fn set(&mut self, register: u32, value: u64) {
        // SAFETY: the register lies in the window.
        unsafe { *self.window.add(register as usize) = value }
    }

    #[inline(always)]
    pub fn load<const BYTES: usize>(&self, address: u64) -> u64 {
        self.load_after::<0, BYTES>(address)
    }

    #[inline(always)]
    pub fn load_after<const OFFSET: usize, const BYTES: usize>(&self, address: u64) -> u64 {
        const { assert!(OFFSET + BYTES <= SPARE_BYTES) };
        // SAFETY: a masked address has that many bytes of memory after it.
        let bytes = unsafe { *self.memory.add((address as usize & self.mask) + OFFSET).cast::<[u8; BYTES]>() };
        let mut word = [0; WORD];
        word[..BYTES].copy_from_slice(&bytes);
        u64::from_le_bytes(word)
    }

    #[inline(always)]
    pub fn store<const BYTES: usize>(&mut self, address: u64, value: u64) {
        const { assert!(BYTES <= WORD) };
        // SAFETY: a masked address has a word of memory after it.
        unsafe { self.memory.add(address as usize & self.mask).copy_from(value.to_le_bytes().as_ptr(), BYTES) }
    }

    #[inline(always)]
    pub fn memory(&mut self) -> &mut [u8] {
        // SAFETY: the thread has the memory to itself while it runs.
        unsafe { std::slice::from_raw_parts_mut(self.memory, self.mask + 1) }
    }

    /// The current slot is a call: `c` holds the callee's count of registers, and above it the size of its frame.
    #[inline(always)]
    pub fn call<const HAS_FRAME: bool>(&mut self) -> Flow {
        let Slot { b, c, .. } = self.slot();
        let (window, frame) = (self.window.wrapping_add(b as usize + 1), self.get(crate::FRAME));
        let frame_size = if HAS_FRAME { c >> 32 } else { 0 };
        let is_full = window.wrapping_add(c as u32 as usize).addr() > self.shared.registers_end;
        if is_full || (HAS_FRAME && frame < self.shared.frames_start + frame_size) {
            return Flow::Exit(Exit::NoRoom);
        }
        self.set(b, self.slot.expose_provenance() as u64);
        self.window = window;
        self.set(crate::FRAME, frame - frame_size);
        self.jump(0)
    }

    #[inline(always)]
    pub fn give_back(&mut self, value: u64) -> Flow {
        // SAFETY: the word below a window is its link.
        self.slot = std::ptr::with_exposed_provenance(unsafe { *self.window.sub(1) } as usize);
        let Slot { a, b, .. } = self.slot();
        self.window = self.window.wrapping_sub(b as usize + 1);
        self.set(a, value);
        self.advance();
        Flow::Jumped
    }
}

/// The slots of all functions, end to end, after those by which the machine calls its entry points.
pub(super) struct Code {
    slots: Vec<Slot>,
    /// The first slot of each function.
    pub starts: Vec<usize>,
}

impl Code {
    pub fn new(image: &Verified, entries: &[u32]) -> Self {
        let (slots, starts) = super::select::thread(image.image(), entries);
        Self { slots, starts }
    }
}

/// One call of an entry point, which may be resumed after an [`Exit::Host`].
pub(super) struct Thread<'a> {
    code: &'a Code,
    stacks: &'a mut Stacks,
    shared: Shared,
}

impl<'a> Thread<'a> {
    /// About to call the entry point at this position of those that `code` was made for.
    pub fn new(code: &'a Code, stacks: &'a mut Stacks, entry: usize, arguments: [u64; 2], state: u64) -> Self {
        assert!(2 * entry < code.starts[0]);
        let registers = stacks.registers.as_mut_ptr_range();
        let (window, frames) = (registers.start.cast::<u64>(), stacks.memory.frames());
        // SAFETY: the stack is aligned to a page, and far longer than this. An entry's slot has `b` = 1.
        unsafe { window.cast::<[u64; 5]>().write([frames.end, 0, 0, arguments[0], arguments[1]]) };
        let slot = code.slots.as_ptr().wrapping_add(2 * entry);
        let (registers_end, frames_start) =
            (registers.start.addr() + stacks.paid[0], frames.end - stacks.paid[1] as u64);
        let shared = Shared { slot, window, registers_end, frames_start, state };
        Self { code, stacks, shared }
    }

    pub fn memory(&mut self) -> &mut super::Memory {
        &mut self.stacks.memory
    }

    fn cpu(&mut self) -> Cpu<'_> {
        let (memory, mask) = self.stacks.memory.raw();
        Cpu { slot: self.shared.slot, window: self.shared.window, memory, mask, shared: &mut self.shared }
    }

    pub fn run(&mut self, is_interruptible: bool) -> Exit {
        loop {
            let cpu = self.cpu();
            match (cpu.slot().handler)(cpu.slot, cpu.window, cpu.memory, cpu.mask, FUEL, cpu.shared) {
                Exit::Pause if is_interruptible && quota::is_spent() => return Exit::Interrupted,
                Exit::Pause => {}
                Exit::NoRoom if self.make_room() => {}
                exit => return exit,
            }
        }
    }

    /// The current slot is a call that lacks room. Gives whether it now has that, within the stacks and the quota.
    fn make_room(&mut self) -> bool {
        let (Slot { b, c, .. }, frame) = (self.cpu().slot(), self.cpu().get(crate::FRAME));
        let (registers, frames) = (self.stacks.registers.as_ptr_range(), self.stacks.memory.frames());
        let window_end = self.shared.window.addr() + (b as usize + 1 + c as u32 as usize) * WORD;
        // An image may have put anything in the frame's register.
        let frame_bytes = if c >> 32 == 0 { 0 } else { frames.end.saturating_sub(frame).saturating_add(c >> 32) };
        let needed = [window_end - registers.start.addr(), frame_bytes.try_into().unwrap_or(usize::MAX)];
        let sizes = [self.stacks.registers.len(), (frames.end - frames.start) as usize];
        let before = self.stacks.paid;
        for ((paid, needed), size) in self.stacks.paid.iter_mut().zip(needed).zip(sizes) {
            let wanted = needed.saturating_add(STACK_PIECE).min(size);
            if needed > *paid && needed <= size && quota::take_memory(wanted - *paid) {
                *paid = wanted;
            }
        }
        self.shared.registers_end = registers.start.addr() + self.stacks.paid[0];
        self.shared.frames_start = frames.end - self.stacks.paid[1] as u64;
        self.stacks.paid != before
    }

    /// A register that the current instruction names.
    pub fn register(&mut self, register: u64) -> u64 {
        self.cpu().get(register)
    }

    /// Ends the current instruction, a call of the host.
    pub fn resume(&mut self, result: u64) {
        let mut cpu = self.cpu();
        cpu.set(cpu.slot().a, result);
        cpu.advance();
        cpu.leave(Exit::Pause);
    }

    /// The position of the current slot, and then of each call that led to it, the entry's last.
    pub fn trace(&self) -> impl Iterator<Item = usize> {
        let position = |slot: usize| (slot - self.code.slots.as_ptr().addr()) / size_of::<Slot>();
        let start = (position(self.shared.slot.addr()), self.shared.window);
        let caller = move |&(at, window): &(usize, *mut u64)| {
            // SAFETY: within a function, the word below the window is its link.
            let call = (at >= self.code.starts[0]).then(|| position(unsafe { *window.sub(1) } as usize))?;
            Some((call, window.wrapping_sub(self.code.slots[call].b as usize + 1)))
        };
        std::iter::successors(Some(start), caller).map(|(at, _)| at)
    }
}
