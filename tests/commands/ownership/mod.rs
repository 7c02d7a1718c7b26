//! Random programs that move, share and overwrite values, against a model that only ever copies.
//!
//! All routes rest on one analysis of last uses, so comparing them with each other could not find a fault in it.

mod model;
mod writer;

use self::model::{PRELUDE, Type};
use self::writer::{World, Writer};
use crate::support::{Folder, runs_everything};

/// A program, and what it prints.
fn program(seed: u64) -> (String, String) {
    let mut writer = Writer { random: fastrand::Rng::with_seed(seed), scope: Vec::new(), declared: 2, loops: 0 };
    let (mut text, mut world) = (PRELUDE.to_owned(), World::default());
    for number in 0..40 {
        let arguments = [Type::Nest, Type::Record].map(|ty| writer.literal(ty, 0));
        writer.scope = vec![(0, Type::Nest, true), (1, Type::Record, false)];
        let (body, is_inout) = (writer.block(number % 3), writer.random.bool());
        writer.scope.clear();

        for (variable, argument) in arguments.iter().enumerate() {
            let value = (argument.run)(&mut world).ok().unwrap();
            world.variables.insert(variable, value);
        }
        _ = (body.run)(&mut world);
        let ([first, second], body) = (arguments.map(|argument| argument.text), &body.text[1..body.text.len() - 1]);
        text += &if is_inout {
            world.output += &format!("{}\n", world.variables[&0]);
            format!(
                "fn case{number}(inout v0: Nest, v1: Record) -> Option<i64> {{{body}return Option::None;\n}}\n\
                 mut a{number}: = {first};\n_ = case{number}(&a{number}, {second});\nprint(a{number});\n"
            )
        } else {
            format!(
                "fn case{number}(given: Nest, v1: Record) -> Option<i64> {{\nmut v0: = given;{body}return Option::None;\n}}\n\
                 _ = case{number}({first}, {second});\n"
            )
        };
    }
    (text, world.output)
}

#[test]
fn values_stay_independent_and_nothing_leaks() {
    for seed in 0..if runs_everything() { 150 } else { 6 } {
        let (text, expected) = program(seed);
        let folder = Folder::with_main(&text);
        for command in ["run", "run-mir", "run-vm"] {
            let ran = folder.cerune(&[command, "main.ceru", "--heap-stats"]);
            let difference = ran.stdout.lines().zip(expected.lines()).position(|(line, expected)| line != expected);
            let is_right = ran.stdout == expected && ran.stderr.contains(" live=0 ");
            assert!(is_right, "{text}\nseed {seed}, `{command}`: first wrong line {difference:?}\n{}", ran.stderr);
        }
    }
}
