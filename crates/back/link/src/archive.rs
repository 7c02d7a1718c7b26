//! Static libraries, in the `ar` format that Unix and Windows linkers both read.

use object::{Object, ObjectSymbol};

use crate::Error;
use crate::mixed::Input;

const MAGIC: &[u8] = b"!<arch>\n";
const HEADER_BYTES: usize = 60;

/// The members are named by their positions, and carry no date or owner.
pub fn archive(objects: &[Input<'_>]) -> Result<Vec<u8>, Error> {
    let mut defined = Vec::new();
    for (member, &Input { ref name, bytes }) in objects.iter().enumerate() {
        let damaged = |cause: object::Error| Error::Damaged { file: name.clone(), cause: cause.to_string() };
        for symbol in object::File::parse(bytes).map_err(damaged)?.symbols() {
            if symbol.is_global() && !symbol.is_undefined() {
                defined.push((member, symbol.name_bytes().map_err(damaged)?));
            }
        }
    }

    let names: Vec<u8> = defined.iter().flat_map(|&(_, name)| [name, &[0]].concat()).collect();
    let stored = |size: usize| HEADER_BYTES + size.next_multiple_of(2);
    let mut offsets = vec![MAGIC.len() + stored(4 + 4 * defined.len() + names.len())];
    objects.iter().for_each(|object| offsets.push(offsets[offsets.len() - 1] + stored(object.bytes.len())));
    u32::try_from(offsets[objects.len()]).map_err(|_| Error::TooLarge)?;
    let numbers = [defined.len()].into_iter().chain(defined.iter().map(|&(member, _)| offsets[member]));
    let index: Vec<u8> = numbers.flat_map(|number| (number as u32).to_be_bytes()).chain(names).collect();

    let mut file = MAGIC.to_vec();
    let members = objects.iter().zip(1..).map(|(object, number)| (format!("{number}.o/"), object.bytes));
    for (name, bytes) in [("/".to_owned(), &index[..])].into_iter().chain(members) {
        file.extend(format!("{name:<16}{0:<12}{0:<6}{0:<6}{1:<8}{2:<10}`\n", 0, 644, bytes.len()).bytes());
        file.extend(bytes);
        file.resize(file.len().next_multiple_of(2), b'\n');
    }
    Ok(file)
}
