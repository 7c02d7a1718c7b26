//! Holds the interpreter to `rules.pir`, in which each case breaks one rule or comes as near to that as is allowed.
//!
//! A case is `;--- NAME`, the lines of its `@main`, any further functions, and `;=== ` with the start of the finding or
//! with `fine`.

use std::io;

use cerune_host::Host;
use cerune_strict::{Cause, Options, Reporting};

const RUNTIME: &str = r#"
platform hosted
entry @entry
stop @stop
data &state 2048 ""
data &data1 26 "\x00\x00\x00\x00\x00\x00\x00@\x01\x00\x00\x00\x00\x00\x00\x00\x01\x00\x00\x00\x00\x00\x00\x00a"
fn @entry(%argc: i64, %argv: u64) bundled {
b0:
  call @main()
  call @"rt:process::finish"()
  unreachable
}
fn @"rt:process::finish"() bundled {
b0:
  call @stop(0)
  unreachable
}
fn @stop(%status: u8) bundled {
  extern cerune_os_exit(u8)
b0:
  call_extern cerune_os_exit(%status)
  unreachable
}
fn @"rt:heap::new_buffer"(%length: i64, %capacity: i64, %size: i64) -> ptr bundled {
b0:
  unreachable
}
fn @"rt:heap::grow_buffer"(%buffer: ptr, %capacity: i64, %size: i64) -> ptr bundled {
b0:
  unreachable
}
fn @"rt:heap::free_buffer"(%buffer: ptr, %size: i64) bundled {
b0:
  unreachable
}
; Two words, with room for four.
fn @new() -> ptr bundled {
b0:
  %a: ptr = call @"rt:heap::new_buffer"(2, 4, 8)
  store i64 element [%a + 24], 1
  store i64 element [%a + 32], 2
  return %a
}
fn @free(%buffer: ptr) bundled {
b0:
  call @"rt:heap::free_buffer"(%buffer, 8)
  return
}
fn @main() {
  slot $s 16
"#;

fn outcome(main: &str) -> String {
    let program = cerune_pir::parse(&format!("{RUNTIME}{main}")).unwrap_or_else(|error| panic!("{error} of\n{main}"));
    let mut host = Host::new(io::empty(), io::sink(), io::sink());
    let options = Options { steps: 1000, reporting: Reporting::Record };
    match cerune_strict::run(&program.image, &Vec::from_iter(&program.functions), &mut host, options) {
        Ok(0) => "fine".to_owned(),
        Ok(status) => format!("exit {status}"),
        Err(finding) => match finding.cause {
            Cause::Fault(what) | Cause::Limit(what) => what,
        },
    }
}

#[test]
fn each_broken_rule_is_a_finding() {
    let mut wrong = Vec::new();
    for case in include_str!("rules.pir").split(";--- ").skip(1) {
        let (name, rest) = case.split_once('\n').unwrap();
        let (main, expected) = rest.split_once(";=== ").unwrap();
        let found = outcome(main);
        if !found.starts_with(expected.trim()) {
            wrong.push(format!("{name}: {found}"));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}
