//! Where each segment and section of an executable lies, in the file and in memory.

use object::macho::{self, SectionFlags, VmProt};
use object::write::macho::{SectionHeader, SegmentCommand};

use super::{debug_section_name, padded};
use crate::{Layout, Section};

/// The lowest 4 GiB stay unmapped, as the kernel demands on Arm.
pub const BASE_ADDRESS: u64 = 1 << 32;
/// For the load commands, and for those that `codesign` or `install_name_tool` may add.
pub const ROOM_FOR_HEADERS: u64 = 2048;

/// By their positions among the load commands.
pub const TEXT_SEGMENT: usize = 1;
pub const SLOT_SEGMENT: usize = 2;
pub const DATA_SEGMENT: usize = 3;

pub struct Segment {
    pub command: SegmentCommand,
    pub sections: Vec<SectionHeader>,
}

/// In the order of the file, which is that of memory too. Each starts on a page in both.
pub struct Segments {
    pub all: Vec<Segment>,
    page_size: u64,
}

impl Segments {
    /// The last is empty until [`Self::end_at`].
    pub fn new(layout: &Layout<'_>, import_count: usize) -> Self {
        let machine = layout.module.machine;
        let mut segments = Self { all: Vec::new(), page_size: machine.darwin_page_size };
        let own = |section| (layout.size(section), layout.alignment(section));
        let (plain, writable) = (macho::S_REGULAR.into(), macho::VM_PROT_READ | macho::VM_PROT_WRITE);
        let code = macho::S_ATTR_PURE_INSTRUCTIONS | macho::S_ATTR_SOME_INSTRUCTIONS;

        segments.open("__PAGEZERO", VmProt(0)).vmsize = BASE_ADDRESS;

        let text = segments.open("__TEXT", macho::VM_PROT_READ | macho::VM_PROT_EXECUTE);
        (text.filesize, text.vmsize) = (ROOM_FOR_HEADERS, ROOM_FOR_HEADERS);
        segments.add("__text", own(Section::Text), macho::S_REGULAR | code);
        let stubs = ((import_count * machine.stub.bytes.len()) as u64, 4);
        segments.add("__stubs", stubs, macho::S_SYMBOL_STUBS | code).reserved2 = machine.stub.bytes.len() as u32;
        segments.add("__const", own(Section::Constants), plain);

        // The loader makes it read-only once it has filled the slots.
        segments.open("__DATA_CONST", writable).flags = macho::SG_READ_ONLY;
        // Its rows in the table of indirect symbols follow those of the stubs.
        let slots = (8 * import_count as u64, 8);
        segments.add("__got", slots, macho::S_NON_LAZY_SYMBOL_POINTERS.into()).reserved1 = import_count as u32;

        segments.open("__DATA", writable);
        segments.add("__data", own(Section::Data), plain);
        segments.add("__bss", own(Section::Zeros), macho::S_ZEROFILL.into());

        // It is mapped like any other, since the rules for segments that are not have changed from dyld to dyld.
        if !layout.module.debug.is_empty() {
            segments.open("__DWARF", macho::VM_PROT_READ);
        }
        for section in &layout.module.debug {
            let size = (section.bytes.len() as u64, 1);
            segments.add(&debug_section_name(section), size, macho::S_REGULAR | macho::S_ATTR_DEBUG);
        }
        segments.open("__LINKEDIT", macho::VM_PROT_READ);
        segments
    }

    /// Ends the last segment on a page, and starts one after it.
    fn open(&mut self, name: &str, protection: VmProt) -> &mut SegmentCommand {
        let (mut vmaddr, mut fileoff) = (0, 0);
        if let Some(Segment { command: last, .. }) = self.all.last_mut() {
            last.vmsize = last.vmsize.next_multiple_of(self.page_size).max(self.page_size);
            last.filesize = last.filesize.next_multiple_of(self.page_size);
            (vmaddr, fileoff) = (last.vmaddr + last.vmsize, last.fileoff + last.filesize);
        }
        let command = SegmentCommand {
            segname: padded(name),
            vmaddr,
            vmsize: 0,
            fileoff,
            filesize: 0,
            maxprot: protection,
            initprot: protection,
            nsects: 0,
            flags: macho::SegmentFlags(0),
        };
        &mut self.all.push_mut(Segment { command, sections: Vec::new() }).command
    }

    fn add(&mut self, name: &str, (size, alignment): (u64, u64), flags: SectionFlags) -> &mut SectionHeader {
        let Segment { command, sections } = self.all.last_mut().expect("a segment is open");
        let (start, is_in_file) = (command.vmsize.next_multiple_of(alignment), flags != macho::S_ZEROFILL.into());
        command.nsects += 1;
        command.vmsize = start + size;
        if is_in_file {
            command.filesize = start + size;
        }
        sections.push_mut(SectionHeader {
            sectname: padded(name),
            segname: command.segname,
            addr: command.vmaddr + start,
            size,
            offset: if is_in_file { (command.fileoff + start) as u32 } else { 0 },
            align: alignment.ilog2(),
            reloff: 0,
            nreloc: 0,
            flags,
            reserved1: 0,
            reserved2: 0,
            reserved3: 0,
        })
    }

    /// Where the loader's tables start in the file.
    pub fn tables_offset(&self) -> u64 {
        self.all[self.all.len() - 1].command.fileoff
    }

    /// Has the segment of those tables reach to the end of the file.
    pub fn end_at(&mut self, file_size: u64) {
        let tables = &mut self.all.last_mut().expect("a segment is open").command;
        tables.filesize = file_size - tables.fileoff;
        tables.vmsize = tables.filesize.next_multiple_of(self.page_size);
    }

    pub fn section(&self, section: Section) -> &SectionHeader {
        let (segment, position) = match section {
            Section::Text => (TEXT_SEGMENT, 0),
            Section::Constants => (TEXT_SEGMENT, 2),
            Section::Data => (DATA_SEGMENT, 0),
            Section::Zeros => (DATA_SEGMENT, 1),
        };
        &self.all[segment].sections[position]
    }

    pub fn stubs(&self) -> &SectionHeader {
        &self.all[TEXT_SEGMENT].sections[1]
    }

    pub fn slots(&self) -> &SectionHeader {
        &self.all[SLOT_SEGMENT].sections[0]
    }

    /// In the order of [`crate::Module::debug`].
    pub fn debug(&self) -> &[SectionHeader] {
        &self.all[DATA_SEGMENT + 1].sections
    }
}
