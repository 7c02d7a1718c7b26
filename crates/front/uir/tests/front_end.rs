//! Any text gives a well-formed file, at a cost that is linear in its length.

#[path = "../../syntax/tests/corpus/mod.rs"]
mod corpus;

use cerune_base::{Diagnostic, FileId};
use cerune_syntax::{MAX_NESTING, Parser, Source, TokenKind, print_ast, print_tokens, scan_imports};
use cerune_uir::{DeclKind, File, Node, build, print};

/// Builds `text`, and checks what later stages rely on.
fn checked(text: &str) -> (File, Vec<Diagnostic>) {
    let built = std::panic::catch_unwind(|| build(FileId(0), text));
    let (file, errors) = built.unwrap_or_else(|_| panic!("on {text:?}"));
    for error in &errors {
        let edits = error.fix.iter().flat_map(|fix| &fix.edits).map(|edit| edit.span);
        let mut spans = edits.chain(error.related.iter().map(|label| label.location.span)).chain([error.location.span]);
        assert!(spans.all(|span| text.get(span.range()).is_some()), "{error:?} on {text:?}");
        assert!(!error.message.contains(char::is_control), "{error:?} on {text:?}");
    }
    for decl in &file.decls {
        let written = &text[decl.span.range()];
        assert!(!decl.has_errors || !errors.is_empty(), "an error went unreported in {text:?}");
        for row in decl.nodes.range() {
            assert!(written.get(decl.code.spans.rows[row].range()).is_some(), "node {row} of {text:?}");
            assert!(decl.has_errors || !matches!(decl.code.nodes.rows[row], Node::Error), "node {row} of {text:?}");
        }
    }
    (file, errors)
}

fn check_and_print(parser: &mut Parser, text: &str) {
    let (file, _) = checked(text);
    let ast = parser.parse(Source::whole(FileId(0), text));
    assert!(
        [print(&file, text), print_ast(ast, text), print_tokens(ast, text)]
            .iter()
            .all(|out| out.starts_with("; Cerune"))
    );
}

fn on_a_deep_stack(test: impl FnOnce() + Send) {
    rayon::ThreadPoolBuilder::new().stack_size(256 << 20).build().unwrap().install(test);
}

fn short_programs() -> impl Iterator<Item = String> {
    corpus::programs().into_iter().map(|(_, text)| text).filter(|text| (1..2000).contains(&text.len()))
}

#[test]
fn every_prefix_of_a_program_gives_a_file() {
    let mut random = fastrand::Rng::with_seed(1);
    for text in random.choose_multiple(short_programs(), 150) {
        let is_valid = checked(&text).1.is_empty();
        for (end, _) in text.char_indices() {
            let errors = checked(&text[..end]).1;
            assert!(!is_valid || errors.len() <= 2, "{errors:?} on {:?}", &text[..end]);
        }
    }
}

#[test]
fn mutated_programs_give_a_file() {
    const ODD: &[&str] = &[
        "\n",
        "\r",
        "\"",
        "f\"",
        "f\"{",
        "b'",
        "'",
        "\\",
        "*/",
        "é",
        "；",
        "\u{feff}",
        "\0",
        "1",
        "1.",
        "0x",
        "x",
        "_",
        "let",
        "test \"t\"",
        "inout",
        "extern",
        "opaque",
        "round",
        "i64",
        "infer",
        "elif",
        "struct",
        "loop",
        "\nfn f(",
        "#",
    ];
    let symbols = TokenKind::ALL.iter().filter(|kind| kind.is_keyword() || kind.is_symbol()).map(|kind| kind.name());
    let pieces: Vec<_> = symbols.chain(ODD.iter().copied()).collect();
    let programs: Vec<_> = short_programs().collect();
    let rounds = std::env::var("CERUNE_TEST_ROUNDS").map_or(5000, |rounds| rounds.parse().unwrap());
    let (mut random, mut parser) = (fastrand::Rng::with_seed(2), Parser::default());
    for _ in 0..rounds {
        let mut text = programs[random.usize(..programs.len())].clone();
        for _ in 0..random.usize(1..8) {
            let start = text.floor_char_boundary(random.usize(..=text.len()));
            let end = text.floor_char_boundary(start + random.usize(..6));
            let space = if random.bool() { " " } else { "" };
            text.replace_range(start..end, &[space, pieces[random.usize(..pieces.len())], space].concat());
        }
        check_and_print(&mut parser, &text);
    }
}

#[test]
fn nesting_is_limited() {
    let shapes = [
        ("x: = ", "(", "1", ")", ";"),
        ("x: = ", "[", "1", "]", ";"),
        ("x: = ", "-", "1", "", ";"),
        ("x: = ", "f(", "1", ")", ";"),
        ("x: = ", "a[", "1", "]", ";"),
        ("x: = ", "", "a", ".b", ";"),
        ("x: = ", "", "a", "[0]", ";"),
        ("x: = ", "", "a", "?", ";"),
        ("x: = ", "P { a: ", "1", " }", ";"),
        ("x: = ", "f\"{", "1", "}\"", ";"),
        ("x: = ", "match ", "a", " { _ => 1 }", ";"),
        ("x: = ", "if a { 1 } else { ", "1", " }", ";"),
        ("x: ", "[", "i64", "]", " = 1;"),
        ("x: ", "A<", "i64", ">", "= 1;"),
        ("", "if a { ", "", "}", ""),
        ("", "for (i: in a) { ", "", "}", ""),
        ("", "match a { _ => { ", "", "} }", ""),
    ];
    on_a_deep_stack(|| {
        for (before, open, inner, close, after) in shapes {
            let nest = |depth| {
                [before, &open.repeat(depth), inner, &close.repeat(depth), after, "\nfn last() -> void {}"].concat()
            };
            assert_eq!(checked(&nest(MAX_NESTING as usize)).1, [], "{open}{close}");
            for depth in [MAX_NESTING as usize + 1, 100_000] {
                let (file, errors) = checked(&nest(depth));
                assert!(errors.len() == 1 && errors[0].message.contains("limit of 1000"), "{open}{close}: {errors:?}");
                assert_eq!(file.decls[0].name.symbol.as_str(), "last");
            }
        }
    });
}

#[test]
fn chains_need_no_stack() {
    let chains = [
        ["x: = 1", " + 1 * 2", ";"],
        ["if a {}", " else if a {}", ""],
        ["x: = if a { 1 }", " else if a { 1 }", " else { 2 };"],
    ];
    for [before, link, after] in chains {
        let text = [before, &link.repeat(20_000), after].concat();
        assert_eq!(checked(&text).1, []);
        check_and_print(&mut Parser::default(), &text);
    }
}

#[test]
fn floods_of_errors_end() {
    on_a_deep_stack(|| {
        for piece in
            ["@ ", "(", "{", "}", "x ", "else ", "fn ", "fn f(", "[1 ", "round<", "print(1 ", "f\"{", "a.\n", "if a "]
        {
            assert!((1..=1000).contains(&checked(&piece.repeat(20_000)).1.len()), "{piece}");
        }
    });
}

#[test]
fn a_file_built_in_pieces_equals_the_whole() {
    let functions = |name: &str| -> String {
        (0..1500).map(|n| format!("/// Doc.\nfn {name}{n}(a: i64) -> i64 {{\n    return a + 0x{n};\n}}\n")).collect()
    };
    let (first, second) = (functions("f"), functions("g"));
    let texts = [
        format!("import \"a.ceru\" as a;\n{first}x: = 1;\n{second}"),
        format!("x: = 1;\n{first}print(x);\n"),
        format!("{first}/*\n{second}*/"),
        format!("if a {{\n}}\n{}", "else if a {\n}\n".repeat(10_000)),
    ];
    for text in texts {
        // With a space after each `}`, there is nowhere to cut.
        let whole = text.replace("}\n", "} ");
        let (cut, uncut) = (checked(&text), checked(&whole));
        assert_eq!((cut.1, uncut.1), (vec![], vec![]));
        let listing =
            |file, text| print(file, text).lines().filter(|line| !line.contains("signature")).collect::<String>();
        assert!(listing(&cut.0, &text) == listing(&uncut.0, &whole));
        assert_eq!(cut.0.extensions.len(), uncut.0.extensions.len());
    }
    assert_eq!(checked(&format!("{first}import \"a.ceru\" as a;")).1.len(), 1);
}

#[test]
fn scanning_finds_the_imports_that_parsing_does() {
    for (name, text) in corpus::programs() {
        let (file, errors) = build(FileId(0), &text);
        let paths =
            |imports: &[cerune_uir::Import]| imports.iter().map(|import| import.path.clone()).collect::<Vec<_>>();
        assert!(!errors.is_empty() || paths(&scan_imports(&text)) == paths(&file.imports), "{name}");
    }
}

#[test]
fn names_resolve_to_the_innermost_visible_local() {
    let text = "fn f(a: i64) -> void { a: = a; if a { a: = a; g(a); } for (b: in b) { b: = a; } g(b); }";
    let decl = &checked(text).0.decls[0];
    let uses = decl.code[decl.nodes]
        .iter()
        .filter_map(|node| if let Node::Local(local) = node { Some(local.0) } else { None });
    assert_eq!(uses.collect::<Vec<_>>(), [0, 1, 1, 2, 1]);
    let clashes = decl.code[decl.locals].iter().map(|local| local.redeclares.then_some(local.hides.0));
    assert_eq!(clashes.collect::<Vec<_>>(), [None, Some(0), None, None, Some(3)]);
}

#[test]
fn unfinished_code_keeps_its_nodes() {
    for (unfinished, wanted) in
        [("p.", " = %1."), ("text::", "path text::"), ("g(p,", "call g(%1"), ("x: = p.", "let x$1")]
    {
        for rest in ["", "\n}", "\n    return p;\n}", "\n    y: = p;\n}"] {
            let text = format!("fn f(p: P) -> void {{\n    {unfinished}{rest}");
            let listing = print(&checked(&text).0, &text);
            assert!(listing.contains(wanted), "{text}\n{listing}");
            assert!(listing.contains("variable y") == rest.contains('y'), "{text}\n{listing}");
        }
    }
}

#[test]
fn a_declaration_knows_its_comment_and_what_changed() {
    let decl = |text: &str| checked(text).0.decls.remove(0);
    let text = "// Apart.\n\n/// One.\n// Two.\npub fn f() -> i64 { return 1; }";
    let (original, moved) = (decl(text), decl("pub fn f() -> i64 { return 1; }"));
    assert!(matches!(original.kind, DeclKind::Function { params: 0, .. }));
    assert_eq!(&text[original.doc.range()], "/// One.\n// Two.");
    assert_eq!((original.signature_hash, original.body_hash), (moved.signature_hash, moved.body_hash));
    let edited = decl("pub fn f() -> i64 { return 2; }");
    assert!(edited.signature_hash == original.signature_hash && edited.body_hash != original.body_hash);
    assert_ne!(decl("fn f() -> i64 { return 1; }").signature_hash, original.signature_hash);
}
