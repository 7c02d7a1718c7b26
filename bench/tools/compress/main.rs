//! Packs text by LZ77 and a Huffman code, and unpacks it again. The size is the number of files.
use std::cmp::Reverse;
use std::collections::BinaryHeap;

#[path = "../../library/common.rs"]
pub mod common;

const WINDOW: usize = 4096;

#[derive(Clone, Copy)]
enum Token {
    Literal(u8),
    Repeat { distance: usize, length: usize },
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Tree {
    Leaf(usize),
    Fork(Box<Tree>, Box<Tree>),
}

#[derive(Clone, Copy, Default)]
struct Code {
    bits: u64,
    length: u64,
}

#[derive(Default)]
struct Writer {
    bytes: Vec<u8>,
    pending: u64,
    count: u64,
}

impl Writer {
    fn put(&mut self, code: Code) {
        self.pending |= code.bits << self.count;
        self.count += code.length;
        while self.count >= 8 {
            self.bytes.push(self.pending as u8);
            self.pending >>= 8;
            self.count -= 8;
        }
    }
}

struct Reader<'a> {
    bytes: &'a [u8],
    at: usize,
}

impl Reader<'_> {
    fn bit(&mut self) -> bool {
        let bit = self.bytes[self.at / 8] >> (self.at % 8) & 1;
        self.at += 1;
        bit == 1
    }

    fn symbol(&mut self, tree: &Tree) -> usize {
        match tree {
            Tree::Leaf(symbol) => *symbol,
            Tree::Fork(zero, one) => {
                let branch = if self.bit() { one } else { zero };
                self.symbol(branch)
            }
        }
    }
}

fn tokenize(data: &[u8]) -> Vec<Token> {
    let (mut tokens, mut latest, mut at) = (Vec::new(), vec![0; 4096], 0);
    while at < data.len() {
        let (mut distance, mut length) = (0, 0);
        if at + 2 < data.len() {
            let key = (usize::from(data[at]) * 961 + usize::from(data[at + 1]) * 31 + usize::from(data[at + 2])) % 4096;
            distance = at + WINDOW - latest[key];
            latest[key] = at + WINDOW;
            while distance < WINDOW
                && length < 63
                && at + length < data.len()
                && data[at + length] == data[at + length - distance]
            {
                length += 1;
            }
        }
        tokens.push(if length < 3 { Token::Literal(data[at]) } else { Token::Repeat { distance, length } });
        at += if length < 3 { 1 } else { length };
    }
    tokens
}

impl Token {
    fn symbol(self) -> usize {
        match self {
            Token::Literal(byte) => byte.into(),
            Token::Repeat { length, .. } => 256 + length,
        }
    }
}

fn grow_tree(tokens: &[Token]) -> Tree {
    let mut counts = vec![0usize; 320];
    tokens.iter().for_each(|token| counts[token.symbol()] += 1);
    let used = counts.into_iter().enumerate().filter(|&(_, weight)| weight > 0);
    let mut queue: BinaryHeap<_> = used.map(|(symbol, weight)| Reverse((weight, symbol, Tree::Leaf(symbol)))).collect();
    while queue.len() > 1 {
        let (zero, one) = (queue.pop().unwrap().0, queue.pop().unwrap().0);
        queue.push(Reverse((zero.0 + one.0, zero.1, Tree::Fork(zero.2.into(), one.2.into()))));
    }
    let Reverse((.., tree)) = queue.pop().unwrap();
    tree
}

fn assign(codes: &mut [Code], tree: &Tree, code: Code) {
    match tree {
        Tree::Leaf(symbol) => codes[*symbol] = code,
        Tree::Fork(zero, one) => {
            assign(codes, zero, Code { bits: code.bits, length: code.length + 1 });
            assign(codes, one, Code { bits: code.bits | 1 << code.length, length: code.length + 1 });
        }
    }
}

fn pack(tokens: &[Token], tree: &Tree) -> Vec<u8> {
    let (mut codes, mut writer) = (vec![Code::default(); 320], Writer::default());
    assign(&mut codes, tree, Code::default());
    for &token in tokens {
        writer.put(codes[token.symbol()]);
        if let Token::Repeat { distance, .. } = token {
            writer.put(Code { bits: distance as u64, length: 12 });
        }
    }
    writer.put(Code { bits: 0, length: 7 });
    writer.bytes
}

fn unpack(packed: &[u8], tree: &Tree, size: usize) -> Vec<u8> {
    let (mut reader, mut data) = (Reader { bytes: packed, at: 0 }, Vec::new());
    while data.len() < size {
        let symbol = reader.symbol(tree);
        if symbol < 256 {
            data.push(symbol as u8);
            continue;
        }
        let distance = (0..12).fold(0, |distance, place| distance | usize::from(reader.bit()) << place);
        for _ in 256..symbol {
            data.push(data[data.len() - distance]);
        }
    }
    data
}

fn main() {
    let (text, mut total) = (common::records(4000).into_bytes(), 0);
    for file in 0..common::size() {
        let data = &text[file * 7919 % 600_000..][..100_000];
        let tokens = tokenize(data);
        let tree = grow_tree(&tokens);
        let packed = pack(&tokens, &tree);
        assert!(unpack(&packed, &tree, data.len()) == data);
        total += packed.len();
    }
    println!("{total}");
}
