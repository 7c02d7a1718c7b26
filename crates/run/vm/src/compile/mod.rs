//! Turns the portable IR into an image: lays out its data, and translates its functions in parallel.

mod control;
mod function;
mod operands;
mod registers;
mod values;

use cerune_pir::{self as pir, DataId, Synthetic};
use rayon::prelude::*;

use crate::Image;

/// No data lies at or near null.
const FIRST_ADDRESS: u64 = 64;

/// The number of a HIR node, or why there is none.
pub(crate) type Origin = Result<u32, Synthetic>;

pub struct Bytecode {
    pub image: Image,
    /// For each instruction of each function.
    pub(crate) origins: Vec<Vec<Origin>>,
}

/// `program` is for [`cerune_base::Platform::Hosted`], has an entry, and is not in SSA form. A call of an `extern`
/// that is no [`crate::HostCall`] becomes a trap.
pub fn compile(program: &pir::Program) -> Bytecode {
    let links = Links::new(&program.image);
    let (functions, origins) =
        program.functions.par_iter().map(|source| function::translate(&links, &operands::fold(&links, source))).unzip();
    let image = Image {
        functions,
        memory: links.memory(),
        heap: links.end,
        state: links.address(DataId::STATE) as u32,
        start: links.function(program.image.entry.expect("a program that is run has an entry")) as u32,
        initializers: Vec::new(),
        main: None,
        stop: links.function(program.image.stop) as u32,
    };
    Bytecode { image, origins }
}

/// Where the functions and data of a program lie.
struct Links<'a> {
    image: &'a pir::Image,
    addresses: Vec<u64>,
    end: u64,
}

impl<'a> Links<'a> {
    fn new(image: &'a pir::Image) -> Self {
        let mut end = FIRST_ADDRESS;
        let place = |data: &pir::Data| {
            let next = (end + u64::from(data.size)).next_multiple_of(8);
            std::mem::replace(&mut end, next)
        };
        Self { image, addresses: image.data.iter().map(place).collect(), end }
    }

    fn address(&self, data: DataId) -> u64 {
        self.addresses[self.image.data_position(data)]
    }

    fn function(&self, func: cerune_base::FuncId) -> i32 {
        self.image.function_position(func) as i32
    }

    fn memory(&self) -> Vec<u8> {
        let mut memory = vec![0; self.end as usize];
        for (data, &address) in self.image.data.iter().zip(&self.addresses) {
            let bytes = &mut memory[address as usize..];
            bytes[..data.bytes.len()].copy_from_slice(&data.bytes);
            for &(offset, target) in &data.pointers {
                bytes[offset as usize..][..8].copy_from_slice(&self.address(target).to_le_bytes());
            }
        }
        memory.truncate(memory.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1));
        memory
    }
}
