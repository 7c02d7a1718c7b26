//! The functions of the system. The VM's sandbox does the work, on a checked copy of the bytes in question.

use cerune_pir::{Region, Ty};
use cerune_vm::{HostCall, Passed};

use crate::interpreter::Interpreter;
use crate::memory::{Kind, Scalar};
use crate::value::Value;
use crate::{Checked, Halt, fault};

impl Interpreter<'_, '_> {
    /// Calls `name` with [`Self::arguments`].
    pub fn call_host(&mut self, name: &str) -> Checked<Value> {
        let call = HostCall::from_name(name).filter(|call| call.param_count() as usize == self.arguments.len());
        let Some(call) = call else { return fault(format_args!("a call of `{name}`, which the sandbox lacks")) };
        let mut numbers = [0; 4];
        for (number, argument) in numbers.iter_mut().zip(&self.arguments) {
            *number = argument.defined("an argument of the system")?;
        }
        match call {
            HostCall::Exit => return Err(Box::new(Halt::Exit(numbers[0] as u8))),
            HostCall::Stop => {
                self.memory.bytes(self.arguments[2], numbers[3])?;
                self.is_stopping = true;
                return Ok(Value::number(self.options.reporting as u64));
            }
            HostCall::Allocate => return Ok(self.memory.new_block(Kind::Raw, numbers[0])?.unwrap_or(Value::number(0))),
            // A host may always decline these.
            HostCall::Resize | HostCall::Release | HostCall::Discard => return Ok(Value::number(0)),
            _ => {}
        }
        let mut copy = Vec::new();
        for &passed in call.addresses() {
            let (Passed::Path(at) | Passed::Bytes(at) | Passed::Room(at) | Passed::Facts(at)) = passed;
            numbers[at] = copy.len() as u64;
            match passed {
                Passed::Path(_) => self.copy_path(self.arguments[at], &mut copy)?,
                Passed::Bytes(_) => copy.extend(self.memory.bytes(self.arguments[at], numbers[at + 1])?),
                Passed::Room(_) | Passed::Facts(_) => {
                    let size = if passed == Passed::Room(at) { numbers[at + 1] } else { Passed::FACTS_SIZE };
                    self.memory.check_room(self.arguments[at], size)?;
                    copy.resize(copy.len() + size as usize, 0);
                }
            }
        }
        let result = match self.os.call(call, numbers, &mut copy) {
            Ok(result) => result,
            Err(error) => return Ok(Value::number(error as i64 as u64)),
        };
        let (at, size) = match call.addresses().last() {
            Some(&Passed::Room(at)) if result <= numbers[at + 1] => (at, result),
            Some(&Passed::Facts(at)) => (at, Passed::FACTS_SIZE),
            _ => return Ok(Value::number(result)),
        };
        self.memory.set_bytes(self.arguments[at], &copy[numbers[at] as usize..][..size as usize])?;
        Ok(Value::number(result))
    }

    fn copy_path(&self, mut path: Value, copy: &mut Vec<u8>) -> Checked {
        loop {
            copy.extend(self.memory.bytes(path, 1)?);
            if copy.last() == Some(&0) {
                return Ok(());
            }
            path = path.plus(1);
        }
    }

    /// `argc` and `argv`.
    pub fn program_arguments(&mut self, arguments: &[String]) -> Checked<[Value; 2]> {
        let count = arguments.len() as u64 + 1;
        let list = self.memory.allocate(Kind::Raw, count * 8)?.id.start();
        for (word, index) in std::iter::once("cerune").chain(arguments.iter().map(String::as_str)).zip(0..) {
            let text = self.memory.allocate(Kind::Raw, word.len() as u64 + 1)?.id.start();
            self.memory.set_bytes(text, &[word.as_bytes(), b"\0"].concat())?;
            let entry = Scalar { pointer: list.plus(index * 8), ty: Ty::Ptr, region: Region::Any };
            self.memory.store(entry, text, || false)?;
        }
        Ok([Value::number(count), list])
    }
}
