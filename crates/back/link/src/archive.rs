//! Static libraries, in the `ar` format: the System V kind that Linux and Windows linkers read, or Darwin's BSD kind.
//!
//! The members are named by their positions, and carry no date or owner.

use cerune_base::System;
use object::{Object, ObjectSymbol};

use crate::mixed::Input;
use crate::{Error, words};

const MAGIC: &[u8] = b"!<arch>\n";
const HEADER_BYTES: usize = 60;
/// In the BSD kind a name follows its header. This many bytes of it align the member to eight.
const BSD_NAME_BYTES: usize = 20;

/// A global symbol, and the position of the object that defines it.
type Definition<'a> = (&'a [u8], usize);

pub fn archive(objects: &[Input<'_>], system: System) -> Result<Vec<u8>, Error> {
    let mut defined = Vec::new();
    for (member, &Input { ref name, bytes }) in objects.iter().enumerate() {
        let damaged = |cause: object::Error| Error::Damaged { file: name.clone(), cause: cause.to_string() };
        for symbol in object::File::parse(bytes).map_err(damaged)?.symbols() {
            if symbol.is_global() && !symbol.is_undefined() {
                defined.push((symbol.name_bytes().map_err(damaged)?, member));
            }
        }
    }

    let is_bsd = system == System::Darwin;
    let (mut members, mut offsets) = (Vec::new(), Vec::new());
    for (object, number) in objects.iter().zip(1..) {
        offsets.push(members.len());
        add_member(&mut members, &format!("{number}.o"), object.bytes, is_bsd);
    }
    let head = |members_start: usize| {
        let (mut head, offset) = (MAGIC.to_vec(), |member: usize| (members_start + offsets[member]) as u32);
        match is_bsd {
            true => add_member(&mut head, "__.SYMDEF", &bsd_index(&defined, offset), true),
            false => add_member(&mut head, "", &system_v_index(&defined, offset), false),
        }
        head
    };
    let file = [head(head(0).len()), members].concat();
    u32::try_from(file.len()).map_err(|_| Error::TooLarge)?;
    Ok(file)
}

fn add_member(file: &mut Vec<u8>, name: &str, bytes: &[u8], is_bsd: bool) {
    let (name, long_name, size) = match is_bsd {
        true => (format!("#1/{BSD_NAME_BYTES}"), format!("{name:\0<BSD_NAME_BYTES$}"), bytes.len().next_multiple_of(8)),
        false => (format!("{name}/"), String::new(), bytes.len()),
    };
    let (start, size) = (file.len(), long_name.len() + size);
    file.extend(format!("{name:<16}{0:<12}{0:<6}{0:<6}{1:<8}{size:<10}`\n{long_name}", 0, 644).bytes());
    file.extend(bytes);
    file.resize(start + HEADER_BYTES + size.next_multiple_of(2), b'\n');
}

fn names(defined: &[Definition<'_>]) -> Vec<u8> {
    defined.iter().flat_map(|&(name, _)| [name, &[0]].concat()).collect()
}

fn system_v_index(defined: &[Definition<'_>], offset: impl Fn(usize) -> u32) -> Vec<u8> {
    let numbers = [defined.len() as u32].into_iter().chain(defined.iter().map(|&(_, member)| offset(member)));
    numbers.flat_map(u32::to_be_bytes).chain(names(defined)).collect()
}

fn bsd_index(defined: &[Definition<'_>], offset: impl Fn(usize) -> u32) -> Vec<u8> {
    let (mut rows, mut name_offset) = (vec![8 * defined.len() as u32], 0);
    for &(name, member) in defined {
        rows.extend([name_offset, offset(member)]);
        name_offset += name.len() as u32 + 1;
    }
    let mut names = names(defined);
    names.resize(names.len().next_multiple_of(8), 0);
    rows.push(names.len() as u32);
    [words(rows), names].concat()
}
