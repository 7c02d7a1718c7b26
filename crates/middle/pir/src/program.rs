//! A whole program in the portable IR.

use std::mem::take;

use cerune_base::{FuncId, Id, Map, Numbering, Platform, Symbol, Table};

use crate::{DataId, Function};

#[derive(Clone)]
pub struct Program {
    /// In the order of [`Image::functions`].
    pub functions: Vec<Function>,
    pub image: Image,
}

/// All of a program but its code: what a back end needs beside the functions, which it may take one at a time.
///
/// Invariant: the lists hold exactly what the entry points reach, in an order that the sources alone decide.
#[derive(Clone)]
pub struct Image {
    pub platform: Platform,
    pub functions: Vec<FunctionInfo>,
    /// Writable, since constant buffers are counted.
    pub data: Vec<Data>,
    /// `(argc: i64, argv: u64)`, which runs the program and exits. A library has none.
    pub entry: Option<FuncId>,
    /// `(code: u8)`, which a failed check calls once it has stored its site, if it has one, in
    /// [`crate::abi::state::BLAMED`]. It does not return.
    pub stop: FuncId,
    /// `()`, which sends the output that waits. Only for a target whose stack can end with no stop: WebAssembly.
    pub send_early: Option<FuncId>,
    pub numbering: Numbering,
    function_positions: Table<FuncId, Option<u32>>,
    data_positions: Map<DataId, u32>,
}

#[derive(Clone, Debug)]
pub struct FunctionInfo {
    pub id: FuncId,
    /// For people, as in `std:array::push<u8>`. Two functions may share it.
    pub name: String,
    /// Its C name, if it is an `export fn`.
    pub export: Option<Symbol>,
}

/// Aligned to eight bytes.
#[derive(Clone, Debug)]
pub struct Data {
    pub id: DataId,
    /// Zeros follow `bytes` up to this size.
    pub size: u32,
    pub bytes: Vec<u8>,
    /// The offsets, rising, at which the address of other data belongs.
    pub pointers: Vec<(u32, DataId)>,
}

impl Image {
    pub fn new(
        platform: Platform,
        functions: Vec<FunctionInfo>,
        data: Vec<Data>,
        entry: Option<FuncId>,
        stop: FuncId,
        numbering: Numbering,
    ) -> Self {
        let id_count = functions.iter().map(|function| function.id.index() + 1).max().unwrap_or(0);
        let mut function_positions = Table::filled(id_count, None);
        functions.iter().zip(0..).for_each(|(function, position)| function_positions[function.id] = Some(position));
        let data_positions = data.iter().map(|data| data.id).zip(0..).collect();
        Self { platform, functions, data, entry, stop, send_early: None, numbering, function_positions, data_positions }
    }

    /// Drops the functions and data that the entry points no longer reach.
    pub fn retain(&mut self, keeps_function: impl Fn(FuncId) -> bool, keeps_data: impl Fn(DataId) -> bool) {
        let (mut functions, mut data) = (take(&mut self.functions), take(&mut self.data));
        functions.retain(|function| keeps_function(function.id));
        data.retain(|data| keeps_data(data.id));
        let kept = Self::new(self.platform, functions, data, self.entry, self.stop, take(&mut self.numbering));
        *self = Self { send_early: self.send_early, ..kept };
    }

    pub fn has_function(&self, func: FuncId) -> bool {
        self.function_positions.get(func).is_some_and(Option::is_some)
    }

    pub fn has_data(&self, data: DataId) -> bool {
        self.data_positions.contains_key(&data)
    }

    #[inline]
    pub fn function_position(&self, func: FuncId) -> usize {
        self.function_positions[func].expect("only a function of the image is mentioned") as usize
    }

    #[inline]
    pub fn data_position(&self, data: DataId) -> usize {
        self.data_positions[&data] as usize
    }

    /// A name for the function that is unique in the program, and valid in C and in every assembler.
    pub fn symbol(&self, func: FuncId) -> String {
        let mut symbol = String::new();
        self.write_symbol(self.function_position(func), &mut symbol);
        symbol
    }

    /// Appends the [`Self::symbol`] of the function at `position`.
    pub fn write_symbol(&self, position: usize, out: &mut String) {
        let name = &self.functions[position].name;
        out.push_str("cerune_fn_");
        let mut word_start = 0;
        for (at, byte) in name.bytes().chain([b' ']).enumerate() {
            if !byte.is_ascii_alphanumeric() && byte != b'_' {
                if word_start < at {
                    out.push_str(&name[word_start..at]);
                    out.push('_');
                }
                word_start = at + 1;
            }
        }
        out.push_str(itoa::Buffer::new().format(position));
    }
}

impl Program {
    pub fn function(&self, func: FuncId) -> &Function {
        &self.functions[self.image.function_position(func)]
    }
}
