//! An image, and its bytes.

use crate::{Inst, Op, Test};

const MAGIC: &[u8; 8] = b"\x7fCERUNE\n";
const VERSION: u32 = 2;
/// The magic, the version and the checksum, which covers all that follows.
const PRELUDE_SIZE: usize = 16;
const NONE: u32 = u32::MAX;

/// Code and the memory that it starts with. Functions are named by their position.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Image {
    pub functions: Vec<Function>,
    /// The first bytes of memory. Zeros follow.
    pub memory: Vec<u8>,
    /// The address from which memory is free.
    pub heap: u64,
    /// The address of the runtime's state.
    pub state: u32,
    /// `(argc, argv)`, which is called first.
    pub start: u32,
    pub initializers: Vec<Initializer>,
    /// `()`, which is called last.
    pub main: Option<u32>,
    /// `(code)`.
    pub stop: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Function {
    pub name: String,
    pub param_count: u32,
    pub register_count: u32,
    pub frame_size: u32,
    /// What is blamed if there is no room for a call of it; with [`crate::NO_SITE`], the call.
    pub site: u32,
    pub code: Vec<Inst>,
}

/// A constant that is worked out when the image starts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Initializer {
    pub function: u32,
    /// Its module and its name.
    pub name: String,
}

impl Image {
    pub fn encode(&self) -> Vec<u8> {
        let mut out = Writer([&MAGIC[..], &VERSION.to_le_bytes(), &[0; 4]].concat());
        out.0.extend(self.heap.to_le_bytes());
        out.words([self.state, self.start, self.main.unwrap_or(NONE), self.stop]);
        out.list(&self.functions, |out, function| {
            out.blob(function.name.as_bytes());
            out.words([function.param_count, function.register_count, function.frame_size, function.site]);
            out.list(&function.code, |out, inst| {
                out.0.extend([inst.op as u8, inst.test as u8, inst.is_immediate.into(), inst.code]);
                out.words([inst.a, inst.b, inst.c as u32, (inst.c >> 32) as u32, inst.k as u32, inst.m]);
            });
        });
        out.list(&self.initializers, |out, initializer| {
            out.words([initializer.function]);
            out.blob(initializer.name.as_bytes());
        });
        out.blob(&self.memory);
        let checksum = crc32fast::hash(&out.0[PRELUDE_SIZE..]);
        out.0[PRELUDE_SIZE - 4..PRELUDE_SIZE].copy_from_slice(&checksum.to_le_bytes());
        out.0
    }

    /// The error says what is wrong with the bytes.
    pub fn decode(bytes: &[u8]) -> Result<Self, String> {
        let mut reader = Reader(bytes.strip_prefix(MAGIC).ok_or("it is not a Cerune image")?);
        let [version, checksum] = reader.words().ok_or("it is damaged: it ends early")?;
        if version != VERSION {
            return Err(format!("it has format version {version}, and this `cerune` reads version {VERSION}"));
        }
        if crc32fast::hash(reader.0) != checksum {
            return Err("it is damaged: its checksum does not match".to_owned());
        }
        reader.image().filter(|_| reader.0.is_empty()).ok_or_else(|| "it is damaged: it is malformed".to_owned())
    }
}

struct Writer(Vec<u8>);

impl Writer {
    fn words<const N: usize>(&mut self, words: [u32; N]) {
        self.0.extend_from_slice(words.map(u32::to_le_bytes).as_flattened());
    }

    fn blob(&mut self, bytes: &[u8]) {
        self.words([bytes.len() as u32]);
        self.0.extend_from_slice(bytes);
    }

    fn list<T>(&mut self, items: &[T], write: impl Fn(&mut Self, &T)) {
        self.words([items.len() as u32]);
        items.iter().for_each(|item| write(self, item));
    }
}

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn image(&mut self) -> Option<Image> {
        let [heap_low, heap_high, state, start, main, stop] = self.words()?;
        Some(Image {
            functions: self.list(Self::function)?,
            initializers: self.list(|reader| Some(Initializer { function: reader.word()?, name: reader.text()? }))?,
            memory: self.blob()?.to_vec(),
            heap: u64::from(heap_low) | u64::from(heap_high) << 32,
            main: (main != NONE).then_some(main),
            state,
            start,
            stop,
        })
    }

    fn function(&mut self) -> Option<Function> {
        let (name, [param_count, register_count, frame_size, site]) = (self.text()?, self.words()?);
        Some(Function { name, param_count, register_count, frame_size, site, code: self.list(Self::inst)? })
    }

    fn inst(&mut self) -> Option<Inst> {
        let [head, a, b, c_low, c_high, k, m] = self.words()?;
        let [op, test, is_immediate @ (0 | 1), code] = head.to_le_bytes() else { return None };
        let (op, test) = (*Op::ALL.get(usize::from(op))?, *Test::ALL.get(usize::from(test))?);
        let c = u64::from(c_low) | u64::from(c_high) << 32;
        Some(Inst { op, test, is_immediate: is_immediate == 1, code, a, b, c, k: k as i32, m })
    }

    fn words<const N: usize>(&mut self) -> Option<[u32; N]> {
        let words: [[u8; 4]; N] = self.0.split_off(..4 * N)?.as_chunks().0.try_into().ok()?;
        Some(words.map(u32::from_le_bytes))
    }

    fn word(&mut self) -> Option<u32> {
        self.words().map(|[word]| word)
    }

    fn blob(&mut self) -> Option<&'a [u8]> {
        let length = self.word()?;
        self.0.split_off(..length as usize)
    }

    fn text(&mut self) -> Option<String> {
        String::from_utf8(self.blob()?.to_vec()).ok()
    }

    /// The count is not trusted: room is taken only as items are found.
    fn list<T>(&mut self, read: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        (0..self.word()?).map(|_| read(self)).collect()
    }
}
