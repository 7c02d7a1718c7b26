//! The call graph, and what a call of each function may do.
//!
//! Invariant: summaries are made before any pass runs, and passes only take effects away, so they stay true.

use cerune_base::{FuncId, Map};
use cerune_pir::{
    Address, BlockId, Cfg, DataId, Function, Image, Inst, Operand, OperandKind, ParamKind, Program, Region, Ty,
};
use rayon::prelude::*;

use super::addresses::Numbers;

const MAX_ROUNDS_IN_CYCLE: usize = 3;

/// What a function may do, itself or through its callees.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Effects {
    /// Reads or writes raw memory, or calls outside the program.
    pub is_raw: bool,
    /// Has a `Retain`.
    retains: bool,
    /// Takes the address of a value as a number.
    exposes: bool,
    /// Writes through an address that was a number, or has C do so.
    writes_raw: bool,
    /// Lowers a count, or asks whether it is 1.
    pub releases: bool,
    pub stops: bool,
    /// Writes outside its frame, changes a count, or looks at the runtime's state or beyond the program.
    pub acts: bool,
    /// A bit for each `Ty` of scalar that it may read from a value outside its frame.
    read_types: u16,
}

const EVERY_TYPE: u16 = u16::MAX;
/// Its functions give a raw address only to strings, whose bytes no store of a scalar changes.
const STRINGS: &str = "rt:string::";
const COUNTERS: [&str; 2] = ["glue::retain<", "glue::release<"];

fn name_of<'a>(function: &Function, image: &'a Image) -> &'a str {
    if function.is_bundled { &image.functions[image.function_position(function.id)].name } else { "" }
}

impl Effects {
    fn add(&mut self, other: Self) {
        self.is_raw |= other.is_raw;
        self.retains |= other.retains;
        self.exposes |= other.exposes;
        self.writes_raw |= other.writes_raw;
        self.releases |= other.releases;
        self.stops |= other.stops;
        self.acts |= other.acts;
        self.read_types |= other.read_types;
    }

    pub fn may_read(self, ty: Ty) -> bool {
        self.read_types >> ty as u8 & 1 != 0
    }

    /// Whether it sees only what values hold, and not where they lie.
    pub fn reads_by_type(self) -> bool {
        self.read_types != EVERY_TYPE
    }

    /// Whether it may raise the count of a buffer that it was given. Raw code can do that by hand.
    pub fn may_retain(self) -> bool {
        self.retains || self.exposes && self.writes_raw
    }

    pub fn touches_counts(self) -> bool {
        self.may_retain() || self.releases
    }
}

pub(crate) struct Summary {
    pub effects: Effects,
    pub is_bundled: bool,
    pub params: Vec<(ParamKind, Ty)>,
    /// How many of them bring something in: all but the room for a result.
    input_count: usize,
    /// Whether it may be given a raw address, and reach through it what its caller sees as values.
    pub takes_addresses: bool,
    /// Its result depends only on the numbers that it is given, and it does nothing else but stop.
    pub is_pure: bool,
    /// The same, but it also reads the values that it borrows.
    pub only_reads: bool,
    /// As [`Function::is_allocator`].
    pub is_allocator: bool,
    /// It only reads the value at its argument, to count the buffers there.
    pub is_counter: bool,
    pub is_recursive: bool,
    /// Whether it is called from a loop or a recursion, directly or not.
    pub is_hot: bool,
    pub call_sites: u32,
    /// Its callees are in earlier rounds, or call it back.
    pub round: usize,
}

impl Summary {
    pub fn inputs(&self) -> &[(ParamKind, Ty)] {
        &self.params[..self.input_count]
    }
}

pub(crate) struct CallGraph {
    positions: Map<FuncId, usize>,
    summaries: Vec<Summary>,
}

/// The function that `inst` may call.
pub(crate) fn callee(inst: Inst) -> Option<FuncId> {
    match inst {
        Inst::Call { func, .. } | Inst::Release { free: func, .. } | Inst::Unshare { duplicate: func, .. } => {
            Some(func)
        }
        _ => None,
    }
}

struct Call {
    callee: usize,
    is_in_loop: bool,
    /// False for the slow paths of `Release` and `Unshare`, which cannot raise a count that their caller relies on.
    is_plain: bool,
}

fn read_types(function: &Function, image: &Image, inst: Inst) -> u16 {
    let is_outside = |pointer: Operand| pointer.var().is_some();
    let is_of_strings = || name_of(function, image).starts_with(STRINGS);
    match inst {
        Inst::Load { dst, region: Region::Value { .. }, address } if is_outside(address.base) => {
            1 << function.vars[dst].ty as u8
        }
        Inst::Load { region: Region::Bytes, address: Address { base: from, .. }, .. }
        | Inst::MoveBytes { from, .. }
            if is_outside(from) =>
        {
            EVERY_TYPE
        }
        Inst::Convert { from: Ty::Ptr, .. } | Inst::Load { region: Region::Any, .. } if !is_of_strings() => EVERY_TYPE,
        _ => 0,
    }
}

fn scan(function: &Function, image: &Image) -> (Effects, Vec<Call>) {
    let mut effects = Effects { stops: function.stack_check.is_some(), ..Effects::default() };
    let (mut calls, cfg) = (Vec::new(), Cfg::of(function));
    let mut block = BlockId::NONE;
    let (mut follows_numbers, mut writes_outside_frame) = (false, false);
    for &inst in &function.insts {
        effects.read_types |= read_types(function, image, inst);
        match inst {
            Inst::Label(label) => block = label,
            Inst::Convert { from: Ty::Ptr, src, .. } => {
                effects.is_raw = true;
                effects.exposes |= !matches!(src.kind(), OperandKind::Data(_));
            }
            Inst::Convert { dst, .. } if function.vars[dst].ty == Ty::Ptr => {
                (effects.is_raw, follows_numbers) = (true, true);
            }
            _ if function.is_search(inst) => (effects.is_raw, effects.read_types) = (true, EVERY_TYPE),
            Inst::CallExtern { .. } => (effects.is_raw, effects.writes_raw) = (true, true),
            Inst::Retain { .. } => effects.retains = true,
            Inst::Release { .. } | Inst::Unshare { .. } => effects.releases = true,
            Inst::Checked { .. } | Inst::Check { .. } | Inst::Stop(_) => effects.stops = true,
            _ => {}
        }
        if let Inst::Store { address: Address { base: to, .. }, .. }
        | Inst::MoveBytes { to, .. }
        | Inst::FillBytes { to, .. } = inst
        {
            writes_outside_frame |= !matches!(to.kind(), OperandKind::Slot(_));
        }
        if function.is_bundled {
            let mut has_state = false;
            function.each_operand(inst, |operand| has_state |= operand == DataId::STATE.into());
            effects.add(Effects { is_raw: has_state, acts: has_state, ..Effects::default() });
        }
        calls.extend(callee(inst).map(|func| Call {
            callee: image.function_position(func),
            is_in_loop: cfg.loop_depth(block) > 0,
            is_plain: matches!(inst, Inst::Call { .. }),
        }));
    }
    effects.writes_raw |= follows_numbers && writes_outside_frame;
    effects.acts |= writes_outside_frame || effects.writes_raw || effects.touches_counts();
    // Raw code may lower and test counts by hand, and may read the blamed site.
    effects.releases |= effects.is_raw;
    effects.stops |= effects.is_raw;
    (effects, calls)
}

/// Tarjan's strongly connected components, callees first.
fn components(calls: &[Vec<Call>]) -> Vec<Vec<usize>> {
    const DONE: usize = usize::MAX;
    let (mut low, mut components) = (vec![0; calls.len()], Vec::new());
    let (mut open, mut path) = (Vec::new(), Vec::new());
    for root in 0..calls.len() {
        let mut discovered = Some(root).filter(|&root| low[root] == 0);
        loop {
            if let Some(function) = discovered.take() {
                open.push(function);
                low[function] = open.len();
                path.push((function, open.len(), calls[function].iter()));
            }
            let Some((function, height, rest)) = path.last_mut() else { break };
            let (function, height) = (*function, *height);
            match rest.next() {
                Some(call) if low[call.callee] == 0 => discovered = Some(call.callee),
                Some(call) => low[function] = low[function].min(low[call.callee]),
                None => {
                    path.pop();
                    if low[function] == height {
                        let members = open.split_off(height - 1);
                        members.iter().for_each(|&member| low[member] = DONE);
                        components.push(members);
                    } else if let Some(&(caller, ..)) = path.last() {
                        low[caller] = low[caller].min(low[function]);
                    }
                }
            }
        }
    }
    components
}

impl CallGraph {
    pub fn of(program: &Program) -> Self {
        let (effects, calls): (Vec<_>, Vec<_>) =
            program.functions.par_iter().map(|function| scan(function, &program.image)).unzip();
        let numbers: Vec<_> = program.functions.par_iter().map(Numbers::of).collect();
        let summarize = |(function, effects): (&Function, Effects)| Summary {
            effects,
            is_bundled: function.is_bundled,
            params: function.params.iter().zip(&function.vars.rows).map(|(&kind, var)| (kind, var.ty)).collect(),
            input_count: function.params.len() - usize::from(function.fills_room),
            takes_addresses: function.is_bundled && !function.is_allocator,
            is_pure: false,
            only_reads: false,
            is_allocator: function.is_allocator,
            is_counter: COUNTERS.iter().any(|start| name_of(function, &program.image).starts_with(start)),
            is_recursive: false,
            is_hot: false,
            call_sites: 0,
            round: 0,
        };
        let mut summaries: Vec<_> = program.functions.iter().zip(effects).map(summarize).collect();
        let components = components(&calls);
        let mut is_done = vec![false; calls.len()];
        for members in &components {
            let (mut effects, mut round, mut is_recursive) = (Effects::default(), 0, false);
            members.iter().for_each(|&member| effects.add(summaries[member].effects));
            for call in members.iter().flat_map(|&member| &calls[member]) {
                let callee = &mut summaries[call.callee];
                callee.call_sites += 1;
                let slow_path = Effects { retains: false, exposes: false, ..callee.effects };
                effects.add(if call.is_plain { callee.effects } else { slow_path });
                is_recursive |= !is_done[call.callee];
                round = round.max(if is_done[call.callee] { callee.round + 1 } else { 0 });
            }
            // The cycle is cut at the function by which it was entered, so that the others can be inlined.
            for (step, &member) in members.iter().rev().enumerate() {
                let round = round + step.min(MAX_ROUNDS_IN_CYCLE);
                // Whatever is not done yet is still taken to follow every number.
                let follows = |&func: &FuncId| {
                    let callee = &summaries[program.image.function_position(func)];
                    callee.takes_addresses
                        || callee.params.iter().any(|param| matches!(param.0, ParamKind::Exclusive { .. }))
                };
                let follows_numbers = numbers[member].are_followed || numbers[member].passed_to.iter().any(follows);
                is_done[member] = true;
                let summary = &mut summaries[member];
                let takes = |wanted| summary.params.iter().any(|&(_, ty)| ty == wanted);
                let gives_number = program.functions[member].result != Some(Ty::Ptr);
                let is_closed = !takes(Ty::Ptr) && gives_number;
                let is_lent = |&(kind, ty): &(ParamKind, Ty)| {
                    ty != Ty::Ptr || matches!(kind, ParamKind::Borrowed | ParamKind::ReadOnly { .. })
                };
                let borrows_all = summary.params.iter().all(is_lent);
                summary.takes_addresses &= effects.is_raw && follows_numbers;
                summary.is_pure = is_closed && !effects.is_raw && !effects.touches_counts();
                summary.only_reads = gives_number && borrows_all && !effects.acts && !summary.takes_addresses;
                (summary.effects, summary.round, summary.is_recursive) = (effects, round, is_recursive);
            }
        }
        for &member in components.iter().rev().flatten() {
            let is_hot = summaries[member].is_hot || summaries[member].is_recursive;
            summaries[member].is_hot = is_hot;
            calls[member].iter().for_each(|call| summaries[call.callee].is_hot |= is_hot || call.is_in_loop);
        }
        let positions = program.functions.iter().map(|function| function.id).zip(0..).collect();
        Self { positions, summaries }
    }

    pub fn position(&self, func: FuncId) -> usize {
        self.positions[&func]
    }

    /// The length of the new buffer that `inst` gives, if it is a call that allocates one.
    pub fn allocated_length(&self, function: &Function, inst: Inst) -> Option<Operand> {
        let Inst::Call { func, args, .. } = inst else { return None };
        function.operands[args].last().copied().filter(|_| self.summary(func).is_allocator)
    }

    pub fn summary(&self, func: FuncId) -> &Summary {
        &self.summaries[self.position(func)]
    }
}
