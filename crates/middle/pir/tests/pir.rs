//! The text form, the verifier, and the control-flow analyses against their definitions.

use cerune_pir::{BlockId, Cfg, parse, verify_program};

const SAMPLE: &str = include_str!("sample.pir");

#[test]
fn text_survives_parsing_and_printing() {
    let program = parse(SAMPLE).unwrap();
    assert_eq!(verify_program(&program), Ok(()));
    let words = |text: &str| text.split(' ').filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
    assert_eq!(words(&program.to_string()), words(SAMPLE));
}

#[test]
fn damaged_text_is_refused_or_read_without_a_panic() {
    for cut in 0..SAMPLE.len() {
        if let Ok(program) = parse(&format!("{}{}", &SAMPLE[..cut], &SAMPLE[cut + 1..])) {
            _ = verify_program(&program);
        }
    }
    assert_eq!(
        parse("fn @f() {\nb0:\n  leap b1\n}").err().unwrap().to_string(),
        "line 3: there is no instruction `leap`"
    );
}

#[test]
fn the_verifier_names_each_fault() {
    let faults = [
        ("b0:|%y: u8 = copy %x|return", "is a i64, where a u8 is needed"),
        ("b0:|%y: u8 = copy 256|return", "256 is no u8"),
        ("b0:|jump b0", "goes to the entry"),
        ("b0:|return|b1:|return", "cannot be reached"),
        ("b0:|call @f()|return", "another number of arguments"),
        ("b0:|jump b2|b1:|return|b2:|jump b1", "goes backward"),
        ("b0:|branch eq i64 %x, 0 then b1 else b2|b1:|jump b2|b2:|jump b1", "two ways in"),
        ("b0:|branch eq i64 %x, 0 then b1 else b2|b1:|jump b3|b2:|return|b3:|jump b1", "no part of"),
        ("b0:|branch eq i64 %x, 0 then b1 else b2|b1:|%y: i64 = copy 1|jump b2|b2:|call @f(%y)|return", "every path"),
        ("b0:|%x: i64 = copy 1|return", "assigned once"),
        ("b0:|branch eq i64 %x, 0 then b1 else b2|b1:|jump b2|b2:|%y: i64 = phi b0: 1|return", "each predecessor"),
    ];
    for (body, expected) in faults {
        let program = parse(&format!("fn @f(%x: i64) ssa {{\n{}\n}}", body.replace('|', "\n"))).unwrap();
        let message = verify_program(&program).expect_err(body);
        assert!(message.contains(expected), "{body}: {message}");
    }
}

fn describe(edges: &[Vec<u32>]) -> Cfg {
    let mut cfg = Cfg::default();
    cfg.compute_graph(edges.len(), BlockId(0), |block, out| {
        out.extend(edges[block.0 as usize].iter().map(|&to| BlockId(to)))
    });
    cfg
}

fn reaches(edges: &[Vec<u32>], from: BlockId, to: BlockId, avoiding: BlockId) -> bool {
    let (mut seen, mut pending) = (vec![avoiding.0], vec![from.0]);
    while let Some(block) = pending.pop() {
        if !seen.contains(&block) {
            seen.push(block);
            pending.extend(&edges[block as usize]);
        }
    }
    seen[1..].contains(&to.0)
}

#[test]
fn dominators_and_loops_match_their_definitions() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..2000 {
        let size = random.u32(2..12);
        let edges: Vec<Vec<u32>> =
            (0..size).map(|_| (0..random.u32(1..3)).map(|_| random.u32(1..size)).collect()).collect();
        let cfg = describe(&edges);
        for &head in cfg.order().iter().filter(|_| cfg.is_reducible()) {
            let latches = || cfg.predecessors(head).iter().filter(|&&from| cfg.dominates(head, from));
            for &block in cfg.order() {
                assert_eq!(cfg.dominates(head, block), !reaches(&edges, BlockId(0), block, head), "{edges:?}");
                let is_in_loop = latches().any(|&latch| block == head || reaches(&edges, block, latch, head));
                assert_eq!(cfg.loop_headed_by(head).is_some_and(|id| cfg.loop_contains(id, block)), is_in_loop);
            }
            let is_backward = |&&from: &&BlockId| cfg.position(from) >= cfg.position(head);
            assert!(cfg.predecessors(head).iter().filter(is_backward).eq(latches()), "{edges:?}");
        }
    }
}

#[test]
fn a_long_chain_of_early_exits_takes_no_recursion() {
    let last = 200_000;
    let edges: Vec<_> = (0..=last).map(|block| if block < last { vec![last, block + 1] } else { vec![] }).collect();
    assert_eq!(describe(&edges).immediate_dominator(BlockId(last)), Some(BlockId(0)));
}
