//! The MIR verifier refuses faults that are planted in right code.

use cerune::{Compilation, Options, with_workers};
use cerune_hir::Modes;
use cerune_mir::{Builder, Function, Inst, verify};

use crate::support::Folder;

const PROGRAM: &str = r#"
type Pair { a: string, b: [i64] }
fn pair(n: i64) -> Pair { return Pair { a: f"{n}", b: [n] }; }
mut p: = pair(1);
for (i: in 0..3) {
    text: = p.a;
    if i == 1 { p.a = text + "!"; } else { p = pair(byte_len(text)); }
}
print(p.b);
"#;

#[test]
fn a_lost_or_repeated_instruction_is_found() {
    let folder = Folder::with_main(PROGRAM);
    let check = || {
        let mut compilation = Compilation::new(Options::new(folder.join("main.ceru")));
        assert_eq!(compilation.update().unwrap(), []);
        let (unit, modes) = (compilation.unit(), Modes::default());
        let main = compilation.main().unwrap();
        let right = Builder::default().build(unit, &modes, main, cerune_hir::Program::body(unit, main)).clone();
        assert_eq!(verify(unit, &modes, &right), Ok(()));
        let with = |at: usize, copies: usize| {
            let mut wrong: Function = right.clone();
            wrong.insts.splice(at..=at, vec![right.insts[at]; copies]);
            wrong.origins.splice(at..=at, vec![right.origins[at]; copies]);
            verify(unit, &modes, &wrong)
        };
        assert!(right.insts.iter().filter(|inst| matches!(inst, Inst::Drop { .. })).count() > 2);
        for (at, inst) in right.insts.iter().enumerate() {
            if inst.is_terminator()
                || matches!(inst, Inst::Label(_) | Inst::Drop { .. } | Inst::Move { .. } | Inst::Call { .. })
            {
                assert!(with(at, 0).is_err() && with(at, 2).is_err(), "{inst:?}");
            } else if matches!(inst, Inst::Length { .. } | Inst::Copy { .. }) {
                assert!(with(at, 0).is_err(), "{inst:?}");
            }
        }
    };
    with_workers(None, check).unwrap();
}
