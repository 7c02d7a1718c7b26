//! What engines accept. The numbers are those of WebAssembly's JavaScript interface, but where a comment names V8.

use cerune_pir::{Address, Function, Inst, Operand, Program, Region, Var};

/// One fewer than engines take, since [`super::depth`] may add one.
pub const MOST_PARAMETERS: usize = 999;
/// V8 takes 65,520.
pub const MOST_TABLE_ENTRIES: usize = 65_000;
pub const MOST_FUNCTION_BYTES: usize = 7_654_321;
pub const MOST_FUNCTIONS: usize = 1_000_000;
pub const MOST_DATA_SEGMENTS: usize = 100_000;

/// The size of the area through which [`pass_in_memory`] passes arguments.
pub fn argument_bytes(program: &Program) -> u64 {
    let most = program.functions.iter().map(|function| function.params.len()).max().unwrap_or(0);
    8 * most.saturating_sub(MOST_PARAMETERS) as u64
}

/// Passes each argument past [`MOST_PARAMETERS`] through the memory at `area`. The caller stores them last thing, and
/// the callee loads them first thing, so one area serves all calls.
pub fn pass_in_memory(program: &Program, function: &mut Function, area: u32) {
    let (insts, origins) = (std::mem::take(&mut function.insts), std::mem::take(&mut function.origins));
    let base = function.constant(area.into());
    let place = |position: usize| Address::at(base, 8 * (position - MOST_PARAMETERS) as i32);
    for (index, (mut inst, origin)) in insts.into_iter().zip(origins).enumerate() {
        if let Inst::Call { func, args, .. } = &mut inst
            && function.operands[*args].len() > MOST_PARAMETERS
        {
            let all: Vec<Operand> = function.operands[*args].to_vec();
            for (position, &value) in all.iter().enumerate().skip(MOST_PARAMETERS) {
                let ty = program.function(*func).vars[Var(position as u32)].ty;
                function.push(Inst::Store { ty, region: Region::Any, address: place(position), value }, origin);
            }
            *args = function.operands.push(&all[..MOST_PARAMETERS]);
        }
        function.push(inst, origin);
        let is_entry_label = index == 0;
        if is_entry_label {
            for position in MOST_PARAMETERS..function.params.len() {
                let dst = Var(position as u32);
                function.push(Inst::Load { dst, region: Region::Any, address: place(position) }, origin);
            }
        }
    }
    function.params.truncate(MOST_PARAMETERS);
}
