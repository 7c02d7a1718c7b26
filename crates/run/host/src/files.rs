//! The files that one run has open, with the buffers that `rt:stream` keeps in compiled code.

use std::cell::{RefCell, RefMut};
use std::io::{self, BufReader, ErrorKind, Seek, SeekFrom, Write};
use std::rc::Rc;

use cerune_stdlib::OsError;

use crate::{File, os_error};

/// After those of the standard streams.
pub const FIRST_HANDLE: u64 = 3;
/// As in compiled code, so that the same write meets a full disk.
const BUFFER: usize = 65536;

/// Shared with the executor's heap, which closes a file as it frees its last holder.
#[derive(Clone, Default)]
pub struct Files(Rc<RefCell<Table>>);

#[derive(Default)]
struct Table {
    slots: Vec<Option<Slot>>,
    /// The record of the first writer that lost output where no call could be told.
    loss: Option<String>,
}

enum Slot {
    Plain(Box<dyn File>),
    Reader(Reader),
    Writer(Writer),
}

pub(crate) struct Reader {
    pub buffer: BufReader<Box<dyn File>>,
    /// Of the next byte in `buffer`.
    pub position: u64,
}

pub struct Writer {
    /// Or else the first failure, or [`OsError::Closed`].
    file: Result<Box<dyn File>, OsError>,
    pending: Vec<u8>,
    quoted_path: String,
}

impl Files {
    pub fn add(&self, file: Box<dyn File>) -> u64 {
        let slots = &mut self.0.borrow_mut().slots;
        let index = slots.iter().position(Option::is_none).unwrap_or(slots.len());
        slots.resize_with(slots.len().max(index + 1), || None);
        slots[index] = Some(Slot::Plain(file));
        index as u64 + FIRST_HANDLE
    }

    fn slot(&self, handle: u64) -> Result<RefMut<'_, Option<Slot>>, OsError> {
        let index = usize::try_from(handle.wrapping_sub(FIRST_HANDLE)).map_err(|_| OsError::Other)?;
        RefMut::filter_map(self.0.borrow_mut(), |table| table.slots.get_mut(index)).map_err(|_| OsError::Other)
    }

    fn part<T>(&self, handle: u64, pick: impl FnOnce(&mut Slot) -> Option<&mut T>) -> Result<RefMut<'_, T>, OsError> {
        RefMut::filter_map(self.slot(handle)?, |slot| pick(slot.as_mut()?)).map_err(|_| OsError::Other)
    }

    pub(crate) fn plain(&self, handle: u64) -> Result<RefMut<'_, Box<dyn File>>, OsError> {
        self.part(handle, |slot| if let Slot::Plain(file) = slot { Some(file) } else { None })
    }

    pub(crate) fn reader(&self, handle: u64) -> Result<RefMut<'_, Reader>, OsError> {
        self.part(handle, |slot| if let Slot::Reader(reader) = slot { Some(reader) } else { None })
    }

    pub fn writer(&self, handle: u64) -> Result<RefMut<'_, Writer>, OsError> {
        self.part(handle, |slot| if let Slot::Writer(writer) = slot { Some(writer) } else { None })
    }

    pub fn read(&self, handle: u64, room: &mut [u8]) -> Result<usize, OsError> {
        let mut file = self.plain(handle)?;
        uninterrupted(|| file.read(room))
    }

    pub fn write(&self, handle: u64, bytes: &[u8]) -> Result<usize, OsError> {
        let mut file = self.plain(handle)?;
        uninterrupted(|| file.write(bytes))
    }

    pub fn seek(&self, handle: u64, offset: u64, origin: u64) -> Result<u64, OsError> {
        seek(&mut *self.plain(handle)?, offset, origin)
    }

    /// Gives the handle, which is now that of a reader.
    pub fn make_reader(&self, handle: u64) -> Result<u64, OsError> {
        self.wrap(handle, |file| Slot::Reader(Reader { buffer: BufReader::with_capacity(BUFFER, file), position: 0 }))
    }

    pub fn make_writer(&self, handle: u64, quoted_path: String) -> Result<u64, OsError> {
        self.wrap(handle, |file| Slot::Writer(Writer { file: Ok(file), pending: Vec::new(), quoted_path }))
    }

    fn wrap(&self, handle: u64, make: impl FnOnce(Box<dyn File>) -> Slot) -> Result<u64, OsError> {
        let mut slot = self.slot(handle)?;
        let Some(Slot::Plain(file)) = slot.take() else { return Err(OsError::Other) };
        *slot = Some(make(file));
        Ok(handle)
    }

    pub fn seek_reader(&self, handle: u64, position: u64) -> Result<u64, OsError> {
        let mut reader = self.reader(handle)?;
        reader.position = seek(&mut reader.buffer, position, 0)?;
        Ok(reader.position)
    }

    /// Forgets a handle. If it is that of a writer which cannot be drained, that is the [`Self::loss`].
    pub fn close(&self, handle: u64) -> Result<(), OsError> {
        let slot = self.slot(handle)?.take().ok_or(OsError::Other)?;
        if let Slot::Writer(mut writer) = slot {
            writer.drain_or_note(&mut self.0.borrow_mut().loss);
        }
        Ok(())
    }

    /// For the end of a run.
    pub fn flush_writers(&self) {
        let Table { slots, loss } = &mut *self.0.borrow_mut();
        for slot in slots.iter_mut().rev() {
            if let Some(Slot::Writer(writer)) = slot {
                writer.drain_or_note(loss);
            }
        }
    }

    /// Up to the space before its origin.
    #[inline]
    pub fn loss(&self) -> Option<String> {
        self.0.borrow().loss.clone()
    }
}

impl Writer {
    pub fn put(&mut self, bytes: &[u8]) -> Result<(), OsError> {
        if self.pending.len() + bytes.len() > BUFFER || self.file.is_err() {
            self.drain()?;
            if bytes.len() >= BUFFER {
                return self.send(bytes);
            }
        }
        self.pending.extend_from_slice(bytes);
        Ok(())
    }

    fn file(&mut self) -> Result<&mut Box<dyn File>, OsError> {
        self.file.as_mut().map_err(|error| *error)
    }

    fn send(&mut self, bytes: &[u8]) -> Result<(), OsError> {
        self.file()?.write_all(bytes).map_err(os_error).inspect_err(|&error| self.file = Err(error))
    }

    pub fn drain(&mut self) -> Result<(), OsError> {
        let mut pending = std::mem::take(&mut self.pending);
        self.send(&pending)?;
        pending.clear();
        self.pending = pending;
        Ok(())
    }

    fn drain_or_note(&mut self, loss: &mut Option<String>) {
        if self.file.is_ok()
            && let Err(error) = self.drain()
        {
            loss.get_or_insert(format!("io-v1 operation=close path={} cause=\"{}\"", self.quoted_path, error.cause()));
        }
    }

    pub fn close(&mut self) -> Result<(), OsError> {
        let drained = self.drain();
        self.file = Err(OsError::Closed);
        if drained == Err(OsError::Closed) { Ok(()) } else { drained }
    }

    pub fn seek(&mut self, offset: u64, origin: u64) -> Result<u64, OsError> {
        self.drain()?;
        seek(self.file()?, offset, origin)
    }
}

/// `origin` is as in `rt:codes`.
fn seek(file: &mut impl Seek, offset: u64, origin: u64) -> Result<u64, OsError> {
    let place = match origin {
        0 => SeekFrom::Start(offset),
        1 => SeekFrom::Current(offset as i64),
        _ => SeekFrom::End(offset as i64),
    };
    file.seek(place).map_err(|_| OsError::NotSeekable)
}

fn uninterrupted(mut transfer: impl FnMut() -> io::Result<usize>) -> Result<usize, OsError> {
    loop {
        match transfer() {
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            done => return done.map_err(os_error),
        }
    }
}
